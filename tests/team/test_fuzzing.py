"""Sends every route what schemathesis makes from its description, valid or not."""

import copy
import os

import pytest
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from quorum.team import app
from rig.team import REPOSITORY, STRICTEST
from rig.team_cast import Cast

EXAMPLES = int(os.environ.get("QUORUM_TESTS_EXAMPLES", "4"))
ROUTES = [
    route
    for router in app.ROUTERS
    for route in router.routes
    if isinstance(route, APIRoute) and not route.path.endswith("/stream")
]


@pytest.fixture(scope="module")
def schema():
    """The pages and their forms are described too, although /openapi.json leaves them out."""
    # The import takes a second, which a process that runs none of these tests is spared.
    import schemathesis

    routes = list(map(copy.copy, ROUTES))
    for route in routes:
        route.include_in_schema = True
    described = get_openapi(title="All", version="1", routes=routes)
    # Otherwise each case would carry a made-up key, and get no further than that.
    for methods in described["paths"].values():
        for operation in methods.values():
            operation.pop("security", None)
    return schemathesis.openapi.from_dict(described)


@pytest.fixture(scope="module")
def cast(shared_servers, tmp_path_factory):
    with Cast(shared_servers(STRICTEST), tmp_path_factory.mktemp("cast")) as cast:
        yield cast


@pytest.mark.parametrize("route", [f"{method} {r.path}" for r in ROUTES for method in r.methods])
def test_no_input_is_a_server_error(cast, schema, route):
    from schemathesis import GenerationMode

    method, path = route.split()
    operation = schema[path][method]
    if "integrations" in operation.path:
        cast.connect()
    else:
        cast.disconnect()
    cases = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]
    # Made-up names are refused at once, so most cases get real ones, and go deeper.
    real_names = st.sampled_from([(True, True), (True, False), (False, False)])

    @settings(max_examples=EXAMPLES, suppress_health_check=HealthCheck, phases=[Phase.generate])
    @given(st.one_of(cases), real_names)
    def check(case, real):
        has_board, has_ids = real
        if has_board:
            case.query = (case.query or {}) | {"org": cast.slug, "repository": REPOSITORY}
        if has_ids:
            known = (name for name in case.path_parameters or {} if hasattr(cast, name))
            case.path_parameters |= {name: getattr(cast, name)(cast.admin) for name in known}
        sent = {"headers": cast.sign_in(cast.admin), "allow_redirects": False}
        reply = case.call(cast.server.url, **sent)
        cast.note_reply(cast.admin, reply)
        assert reply.status_code < 500, reply.text
        assert reply.status_code != 401 or "webhooks" in operation.path, reply.text

    check()
