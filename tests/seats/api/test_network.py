import socket
import ssl
import subprocess

import pytest

from quorum.core.network.proxies import proxy_for
from rig.model_server import ModelServer
from rig.seats import GOOD

PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("header", "sent"),
    [
        (None, {"authorization": "Bearer gateway-key"}),
        ("Authorization", {"authorization": "Bearer gateway-key"}),
        ("Api-Key", {"api-key": "gateway-key", "authorization": None}),
    ],
)
def test_the_key_goes_in_the_chosen_header_beside_the_seats_own(seat, monkeypatch, header, sent):
    monkeypatch.setenv("MY_KEY", "gateway-key")
    seat.settings |= {"api_key_env": "MY_KEY", "api_key_header": header, "headers": {"X-Team": "a"}}
    seat.ask([GOOD])
    headers = seat.models.requests[0].headers
    assert {name: headers.get(name) for name in sent} == sent
    assert headers["x-team"] == "a"


@pytest.fixture
def company_server(seat, tmp_path):
    """Puts the seat on a server with a certificate of its own, and returns that certificate."""
    key, certificate = tmp_path / "tls.key", tmp_path / "tls.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    names = ["subjectAltName=IP:127.0.0.1", "-addext", "extendedKeyUsage=serverAuth"]
    subprocess.run([*make.split(), *names, *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = ModelServer({"local": [GOOD]})
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    seat.settings["base_url"] = server.url("local").replace("http:", "https:")
    with server:
        yield str(certificate)


def test_a_companys_certificate_is_trusted_once_a_usual_variable_names_it(
    seat, company_server, monkeypatch
):
    monkeypatch.setenv("CURL_CA_BUNDLE", str(seat.snapshot / "long-gone.pem"))
    error = seat.fails()
    assert (error.code, "system's store" in error.remedy) == ("network", True)
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
        with monkeypatch.context() as scope:
            scope.setenv(variable, company_server)
            assert seat.ask().findings


@pytest.mark.parametrize(
    ("variables", "proxy"),
    [
        ({"HTTPS_PROXY": PROXY, "ALL_PROXY": "socks4://other.test"}, PROXY),
        ({"https_proxy": "proxy.test:3128"}, PROXY),
        ({"all_proxy": "socks://proxy.test:1080"}, "socks5://proxy.test:1080"),
        ({"HTTP_PROXY": PROXY}, None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "[::1],fd00::/8,10.0.0.0/8,<local>,rp.test"}, PROXY),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "llm.corp.test:8443"}, PROXY),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "llm.corp.test:443"}, None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "localhost, *.Corp.test"}, None),
        ({"HTTPS_PROXY": PROXY, "no_proxy": "localhost;.corp.test"}, None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "*"}, None),
    ],
)
def test_the_proxy_is_chosen_as_other_tools_choose_it(seat, monkeypatch, variables, proxy):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for("https://llm.corp.test/v1") == proxy


def test_a_socks_proxy_is_tried(seat, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{unheard.getsockname()[1]}")
        seat.settings["base_url"] = "https://gateway.test/v1"
        assert "connection" in seat.fails().cause


def test_a_network_in_no_proxy_covers_its_addresses(seat, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", "192.0.2.0/25")
    assert [proxy_for(f"http://192.0.2.{host}/v1") for host in (7, 200)] == [None, PROXY]


def test_a_request_goes_through_the_proxy_despite_other_tools_settings(seat, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{seat.models.server_port}")
    monkeypatch.setenv("HTTPS_PROXY", "ftp://unusable.test")
    monkeypatch.setenv("NO_PROXY", "[::1],fd00::/8")
    seat.settings["base_url"] = "http://gateway.test/local/v1"
    assert seat.ask([GOOD]).findings
    assert seat.models.requests[0].headers["host"] == "gateway.test"

    seat.settings["base_url"] = "https://gateway.test/local/v1"
    assert "HTTPS_PROXY" in seat.fails().cause
