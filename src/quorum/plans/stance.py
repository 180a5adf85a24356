"""What a plan is about, and the side that it takes. An agent gives it, or a seat extracts it."""

from typing import Any, ClassVar, Literal, get_args

from quorum.core.replies.answers import ReplyKind, closed_object

Axis = Literal["error_handling", "auth_check", "data_access", "api_shape"]
AXES: tuple[Axis, ...] = get_args(Axis)


class PlanStance(ReplyKind):
    concepts: list[str]
    error_handling: str | None = None
    auth_check: str | None = None
    data_access: str | None = None
    api_shape: str | None = None

    wire_schema: ClassVar[dict[str, Any]] = closed_object(
        concepts={"type": "array", "items": {"type": "string"}},
        **{axis: {"type": ["string", "null"]} for axis in AXES},
    )

    @property
    def positions(self) -> dict[Axis, str]:
        """The axes that the plan addresses."""
        return {axis: position for axis in AXES if (position := getattr(self, axis))}
