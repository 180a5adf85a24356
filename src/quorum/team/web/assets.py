"""Serves the pages' styles, scripts and icon, under addresses that change with their content."""

import hashlib
from functools import cache
from mimetypes import guess_type
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from quorum.report.pages import THEME

_FOLDER = Path(__file__).with_name("static")

router = APIRouter(include_in_schema=False)


def address_of(name: str) -> str:
    """The version is a folder, so that the scripts' imports of each other have it too."""
    return f"/static/{_version()}/{name}"


@router.get("/static/{version}/{name}")
def serve_asset(version: str, name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    # During an upgrade, an old process can be asked for a new process's address.
    kept = {"Cache-Control": "public, max-age=31536000, immutable"} if version == _version() else {}
    return Response(_files()[name], headers=kept, media_type=guess_type(name)[0])


@cache
def _files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (THEME, *sorted(_FOLDER.iterdir()))}


@cache
def _version() -> str:
    return hashlib.sha256(b"".join(_files().values())).hexdigest()[:12]
