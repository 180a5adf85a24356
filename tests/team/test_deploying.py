"""Keeps the files for deploying in step with the server, without a Docker engine."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

import quorum
from quorum.team.app import create_app
from quorum.team.settings import PREFIX, TeamSettings
from rig.user import PATIENCE_SECONDS, User, eventually

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
PAGES = ("docs/deploy.md", "docs/integrations.md", "docs/team.md")


def read(name):
    return (ROOT / name).read_text()


def test_every_variable_that_is_named_is_a_setting_and_every_setting_is_described():
    text = "\n".join(map(read, ("Dockerfile", "compose.yaml", "render.yaml", *PAGES)))
    settings = {name.upper() for name in TeamSettings.model_fields}

    assert set(re.findall(rf"{PREFIX}(\w+)", text)) - {"KEY"} <= settings
    assert [name for name in settings if f"`{name}`" not in text] == []


def test_the_image_is_given_all_that_the_package_is_built_from_and_nothing_else():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    lines = re.findall(r"(?m)^COPY (?!--from)(.*) \S+$", DOCKERFILE)
    copied = {name for line in lines for name in line.split()}

    assert copied == {"pyproject.toml", "constraints.txt", project["readme"], "LICENSE", "src"}
    assert copied == set(re.findall(r"(?m)^!(.*)", read(".dockerignore")))
    assert re.search(r"ARG EXTRAS=(\w+)", DOCKERFILE)[1] in project["optional-dependencies"]


def test_compose_and_render_give_the_server_its_database_its_key_and_its_port():
    services = yaml.safe_load(read("compose.yaml"))["services"]
    blueprint = yaml.safe_load(read("render.yaml"))
    ours, database = services["server"]["environment"], services["database"]["environment"]
    (web,) = blueprint["services"]
    given = {each["key"].removeprefix(PREFIX): each for each in web["envVars"]}
    port = re.search(r"PORT=(\d+)", DOCKERFILE)[1]

    url = "postgresql://{POSTGRES_USER}@database/{POSTGRES_DB}".format(**database)
    assert ours[f"{PREFIX}DATABASE_URL"] == url
    assert ours["PGPASSWORD"] == database["POSTGRES_PASSWORD"]
    assert services["server"]["ports"] == [f"127.0.0.1:8000:{port}"]
    assert given["DATABASE_URL"]["fromDatabase"]["name"] == blueprint["databases"][0]["name"]
    assert given["PUBLIC_URL"]["fromService"]["name"] == web["name"]
    assert given["SECRET_KEY"]["generateValue"]
    assert web["healthCheckPath"] in create_app().openapi()["paths"]


def test_the_registrys_entry_has_this_version_and_declares_each_variable():
    entry = json.loads(read("server.json"))
    (remote,) = entry["remotes"]
    (header,) = remote["headers"]

    assert entry["version"] == quorum.__version__
    assert len(entry["description"]) <= 100
    assert remote["url"].format(**dict.fromkeys(remote["variables"], "h")) == "https://h/mcp"
    assert header["value"].format(**dict.fromkeys(header["variables"], "k")) == "Bearer k"


def test_the_images_command_serves_and_passes_its_health_check_until_it_is_stopped(tmp_path):
    user = User(tmp_path, None)
    user.env |= {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "WEB_CONCURRENCY": "1"}
    check, command = map(json.loads, re.findall(r"(?m)\bCMD (\[.*)", DOCKERFILE))
    command[-1] = command[-1].replace("0.0.0.0", "127.0.0.1")
    log = tmp_path / "log"

    def health(port):
        return subprocess.run(check, env=user.env | {"PORT": port}, capture_output=True).returncode

    with (
        log.open("w") as output,
        subprocess.Popen(command, env=user.env | {"PORT": "0"}, stdout=output) as server,
    ):
        try:
            port = eventually(lambda: re.search(r":(\d+)\n", log.read_text()))[1]
            eventually(lambda: health(port) == 0)
        finally:
            server.terminate()
            server.wait(PATIENCE_SECONDS)
    assert health(port) == 1
