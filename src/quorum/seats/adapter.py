"""Defines the one value that each adapter exports as `ADAPTER`.

Other code reads an adapter's capabilities from this value, and never checks the adapter's name.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from quorum.core.settings import Effort
from quorum.sandbox import programs
from quorum.sandbox.supervisor import Launch
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.cli.probe import AccessCheck
from quorum.seats.model import Reply, Request, Schema, Seat


@dataclass(frozen=True)
class VendorCli:
    """Says how to find a vendor's program, how to install it, and which version was tested."""

    program: str
    npm_package: str | None = None
    tested_version: str | None = None
    starts_slowly: bool = False
    """If true, the version is read from the package, which is quicker than `--version`."""
    remedy: str | None = None
    """Says how to install a program that is not on npm."""

    def require(self) -> programs.Program:
        remedy = self.remedy or f"Run `npm install -g {self.npm_package}`"
        return programs.require(self.program, remedy)


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """Describes one way of asking a model. Only the first three fields are required."""

    check: Callable[[Seat], None]
    """Raises a SeatError (`not_installed`, `auth` or `unsupported`) without starting anything."""
    route: Callable[[Seat], tuple[str, bool]]
    """Says who receives the material and who pays, and whether each call is billed."""
    call: Callable[[Request, Schema], Awaitable[Reply]]
    """Makes one attempt, and adds its usage to `request.progress`."""

    default_model: str | None = None
    default_effort: Effort | None = None
    default_role: str = "neutral"
    default_worker_rank: int | None = None
    """The pipeline's default worker is the usable seat with the lowest rank. None opts out."""

    takes_model: bool = True
    """If false, the user cannot choose a model or an effort."""
    reports_reads: bool = True
    """If false, we cannot see what the seat reads, so we cannot require that it reads."""
    is_vendor: bool = True
    """If true, seats on this adapter count as one vendor and do not review each other's work."""
    served_by_helper: bool = False
    """If true, the seat helper may run the seat. Set it only if the model has no shell."""
    is_local: Callable[[Seat], bool] = lambda seat: False
    """Says whether the material is known to stay on this machine, as `local_only` requires."""
    terms_warning: Callable[[Seat], str | None] = lambda seat: None
    """Says how using the seat puts the user's account at risk. Such a seat needs an opt-in."""
    opt_in: str = ""
    """Says how to accept that risk, and how to avoid it."""

    cli: VendorCli | None = None
    invocation: Callable[[Request, Schema, Workspace], Invocation] | None = None
    """Says how to start the seat's program. It is None if the adapter starts no program."""
    inner_sandbox: Callable[[Launch], list[str]] | None = None
    """Returns the arguments that run a command inside the program's own sandbox."""
    list_models: Callable[[Launch], Awaitable[list[str]]] | None = None
    """Lists the models that the program knows, without using the network."""
    prove_login: Callable[[Seat, Launch], Awaitable[AccessCheck]] | None = None
    """Checks the program's login inside its sandbox, at no cost."""
    prove_access: Callable[[Seat], Awaitable[AccessCheck]] | None = None
    """Checks the key at no cost, for an adapter that starts no program."""
