"""Scripts the research sources. Every body is synthetic, in the shape that its service documents.

In a test's own process, `route(router)` scripts them with respx. For the real commands and the
real server, `sent = web.script(user)` does the same inside each process that `user` starts;
`sent()` then lists the addresses that were asked for.
"""

import os
from pathlib import Path

import httpx
import respx

URLS = {
    "arxiv": "https://export.arxiv.org/api/query",
    "openalex": "https://api.openalex.org/works",
    "europepmc": "https://www.ebi.ac.uk/europepmc/webservices/rest/search",
    "context7": "https://context7.com/api/v2/libs/search",
    "github": "https://api.github.com/search/repositories",
    "huggingface": "https://huggingface.co/api/models",
}
CONTEXT7_PASSAGES = "https://context7.com/api/v2/context"
TITLES = {
    "arxiv": "Scripted preprint on cache eviction",
    "openalex": "Scripted survey of caches",
    "europepmc": "Scripted study of memory",
    "context7": "Scripted library",
    "github": "scripted/repository",
    "huggingface": "scripted/model",
}
_RECORDS = {
    "arxiv": {"id": "http://arxiv.org/abs/2401.00001v2", "title": TITLES["arxiv"]},
    "openalex": {"id": "https://openalex.org/W1", "title": TITLES["openalex"]},
    "europepmc": {"id": "1", "source": "MED", "title": TITLES["europepmc"]},
    "context7": {"id": "/scripted/library", "title": TITLES["context7"]},
    "github": {"full_name": TITLES["github"], "private": False},
    "huggingface": {"id": TITLES["huggingface"], "private": False},
}


def record(source, **fields):
    return _RECORDS[source] | fields


def reply(source, *records):
    if source == "arxiv":
        entries = ("".join(f"<{k}>{v}</{k}>" for k, v in each.items()) for each in records)
        feed = "".join(f"<entry>{entry}</entry>" for entry in entries)
        return httpx.Response(200, text=f'<feed xmlns="http://www.w3.org/2005/Atom">{feed}</feed>')
    body = {
        "openalex": {"results": records},
        "europepmc": {"resultList": {"result": records}},
        "context7": {"results": records},
        "github": {"items": records, "incomplete_results": False},
        "huggingface": records,
    }
    return httpx.Response(200, json=body[source])


def route(router, dead=()):
    """Each source finds one result, or answers 503 if it is `dead`. Routes have its name."""
    for source, url in URLS.items():
        response = httpx.Response(503) if source in dead else reply(source, record(source))
        router.get(url, name=source).mock(return_value=response)
    router.get(CONTEXT7_PASSAGES, name="passages").respond(json={})


def script(user, dead=()):
    folder = user.home.parent / "web"
    folder.mkdir(exist_ok=True)
    log = folder / "sent"
    log.write_text("")
    (folder / "sitecustomize.py").write_text(
        f"from rig import web\nweb.intercept({str(log)!r}, {list(dead)!r})\n"
    )
    user.env["PYTHONPATH"] = os.pathsep.join([str(folder), str(Path(__file__).parents[1])])
    return lambda: log.read_text().splitlines()


def intercept(log, dead):
    def note(request):
        with open(log, "a") as file:
            file.write(f"{request.url}\n")

    router = respx.mock(assert_all_called=False)
    router.route(host="127.0.0.1").pass_through()
    router.route().mock(side_effect=note)
    route(router, dead)
    router.start()
