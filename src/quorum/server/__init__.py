"""The MCP server: `quorum-mcp`, on stdio."""

import argparse
import signal
import sys

import quorum
from quorum.core.system.startup import loading, restart_in_utf8

# The event loop waits this long for a busy thread after each system call. The default is 5 ms.
SWITCH_SECONDS = 0.0005


def main() -> None:
    restart_in_utf8()
    parser = argparse.ArgumentParser(prog="quorum-mcp", description="Code Quorum's MCP server.")
    parser.add_argument("--version", action="version", version=f"code-quorum {quorum.__version__}")
    parser.add_argument(
        "--host",
        choices=("claude", "codex"),
        help="the agent that this server runs in, whose own seat is left out",
    )
    parser.add_argument("--plans", action="store_true", help="add the tools that coordinate plans")
    arguments = parser.parse_args()
    # The SDK would stay alive on SIGINT. Dying at once is safe: answers are stored as they arrive,
    # and seats die with their parent.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.setswitchinterval(SWITCH_SECONDS)

    with loading():
        import anyio

        from quorum.server.app import serve

    anyio.run(serve, arguments.host, arguments.plans)
