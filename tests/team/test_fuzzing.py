"""Sends every route what schemathesis makes from its description, valid or not."""

import copy
import os

import pytest
import schemathesis
from fastapi.openapi.utils import get_openapi
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from quorum.team import app
from rig.team import DATABASES, REPOSITORY
from rig.team_cast import Cast

EXAMPLES = int(os.environ.get("QUORUM_TESTS_EXAMPLES", "6"))


def operations():
    """The pages and their forms are described too, although /openapi.json leaves them out."""
    routes = [copy.copy(route) for router in app.ROUTERS for route in router.routes]
    for route in routes:
        route.include_in_schema = not route.path.endswith("/stream")
    described = get_openapi(title="All", version="1", routes=routes)
    # Otherwise each case would carry a made-up key, and get no further than that.
    for methods in described["paths"].values():
        for operation in methods.values():
            operation.pop("security", None)
    return [found.ok() for found in schemathesis.openapi.from_dict(described).get_all_operations()]


@pytest.fixture(scope="module", params=DATABASES)
def cast(request, shared_servers, tmp_path_factory):
    with Cast(shared_servers(request.param), tmp_path_factory.mktemp("cast")) as cast:
        yield cast


@pytest.mark.parametrize("operation", operations(), ids=lambda operation: operation.label)
def test_no_input_is_a_server_error(cast, operation, request):
    if "integrations" in operation.path:
        cast.connect()
        request.addfinalizer(cast.disconnect)
    cases = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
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
        assert reply.status_code < 500, reply.text
        assert reply.status_code != 401 or "webhooks" in operation.path, reply.text

    check()
