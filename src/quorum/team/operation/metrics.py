"""Declares the Prometheus metrics. No label names an organisation, a person or a repository."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("quorum_requests", "HTTP requests.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram("quorum_request_seconds", "Time until a reply begins.", ["route"])
TOOL_CALLS = Counter("quorum_tool_calls", "MCP tool calls.", ["tool", "outcome"])
SEAT_CALLS = Counter("quorum_seat_calls", "Calls to the operator's seat.", ["outcome"])
OPEN_WAITS = Gauge("quorum_open_waits", "Calls and pages that wait.", multiprocess_mode="livesum")
