"""Serves the pages' styles, script and icon, under addresses that change with their content."""

import hashlib
from functools import cache
from mimetypes import guess_type
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from quorum.report.pages import THEME

_FILES = {file.name: file for file in (THEME, *Path(__file__).with_name("static").iterdir())}

router = APIRouter(include_in_schema=False)


def address_of(name: str) -> str:
    return f"/static/{name}?v={_load(name)[1]}"


@router.get("/static/{name}")
def serve_asset(name: str, v: str = "") -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    content, version = _load(name)
    # During an upgrade, an old process can be asked for a new process's address.
    kept = {"Cache-Control": "public, max-age=31536000, immutable"} if v == version else {}
    return Response(content, headers=kept, media_type=guess_type(name)[0])


@cache
def _load(name: str) -> tuple[bytes, str]:
    content = _FILES[name].read_bytes()
    return content, hashlib.sha256(content).hexdigest()[:12]
