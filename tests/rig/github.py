"""Serves GitHub's pull request calls and git over HTTP on loopback, from a real repository.

    with GitHub(user) as github:          # sets GITHUB_API_URL and GH_TOKEN for the user
        github.publish(project)           # pushes its branches, and becomes its `origin`
        pull = github.open(project, "topic", base="main")
        ...
        assert pull.reviews and pull.comments

Every body is synthetic, in the shape that GitHub documents. A new call is one `@route` method.
"""

import json
import re
import subprocess
import threading
import time
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import attrgetter, itemgetter
from urllib.parse import parse_qsl, unquote, urlsplit

from markdown_it import MarkdownIt

from rig.user import Repo

REPOSITORY = "acme/shop"
TOKEN = "loopback-token-of-no-known-format"
MAX_BODY = 65_536
_PULL = rf"/repos/{REPOSITORY}/pulls/(\d+)"
# A comment in a conversation is edited by its id alone.
_IDS_FOR_EACH_PULL = 10_000
_ROUTES = []


def route(method, pattern):
    def register(handler):
        _ROUTES.append((method, re.compile(pattern), handler))
        return handler

    return register


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


@dataclass
class Pull:
    number: int
    base: str
    base_sha: str
    title: str = "Simplify mean"
    body: str | None = None
    author: str = "author"
    state: str = "open"
    merged: bool = False
    merge_commit_sha: str | None = None
    branch: str | None = None
    """This is set if the API opened it from a branch of the repository itself."""
    fork: str | None = None
    pushed_at: str = "2026-01-01T00:00:00Z"
    reviews: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    conversation: list = field(default_factory=list)
    resolved_by: dict = field(default_factory=dict)
    """Holds a login for the id of each resolved thread's first comment."""
    updated_at: float = field(default_factory=time.time)

    @property
    def ref(self):
        return f"refs/pull/{self.number}/head"


class GitHub:
    def __init__(self, user):
        self.token, self.repository_id = TOKEN, 1001
        self.login = "reviewer"
        """With `[bot]` at its end, the token is an app's."""
        self.writers = {"reviewer", "author", "maintainer"}
        self.may_resolve = True
        self.page_size = 100
        self.check_runs = self.statuses = self.workflow_runs = lambda sha: []
        """Each takes a commit, and is asked at every poll."""
        self.before_merge = lambda pull: None
        self.merge_methods = ["merge", "squash"]
        self.issues = {}
        self.pulls, self.requests, self._interruptions = {}, [], []
        self.repo = Repo(user.home.parent / "github" / f"{REPOSITORY}.git", user.env)
        self.repo.path.mkdir(parents=True)
        self.repo.git("init", "--quiet", "--bare", "--initial-branch=main")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.clone_url = f"{self.url}/{REPOSITORY}.git"
        user.env |= {"GITHUB_API_URL": f"{self.url}/api/v3", "GH_TOKEN": TOKEN}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def publish(self, project):
        project.git("push", "--quiet", "--all", self.repo.path)
        project.git("remote", "add", "origin", self.clone_url)

    def open(self, source, branch, base="main", **fields):
        """As on GitHub, a fork's commits arrive under `refs/pull/` and on no branch."""
        pull = Pull(len(self.pulls) + 1, base, self.repo.git("rev-parse", base), **fields)
        self.pulls[pull.number] = pull
        self.push(pull, source, branch)
        return pull

    def push(self, pull, source, branch):
        source.git("push", "--quiet", self.repo.path, f"+{branch}:{pull.ref}")

    def interrupt(self, method, path_end, status, message="", headers=None, times=1):
        """Answer the next matching requests with this, whatever they ask."""
        reply = (status, {"message": message}, headers or {})
        self._interruptions += [(method, path_end, reply)] * times

    def remark(self, pull, kind, body, login=None, **fields):
        remarks = getattr(pull, kind)
        address = f"{self.url}/{REPOSITORY}/pull/{pull.number}#{kind}-{len(remarks) + 1}"
        author = {"login": login or self.login}
        ids = {"id": len(remarks) + 1, "node_id": f"{kind}-{len(remarks) + 1}"}
        ids["id"] += _IDS_FOR_EACH_PULL * pull.number if kind == "conversation" else 0
        remarks.append({"body": body, "user": author, "html_url": address} | ids | fields)
        return remarks[-1]

    def answer(self, request):
        self.requests.append(request)
        for waiting in self._interruptions:
            if request.method == waiting[0] and request.path.endswith(waiting[1]):
                self._interruptions.remove(waiting)
                return waiting[2]
        if not request.path.startswith("/api/"):
            return self._git(request)
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return 401, {"message": "Bad credentials"}, {}
        for pull in self.pulls.values():
            self._follow_branch(pull)
        for method, pattern, handler in _ROUTES:
            found = pattern.fullmatch(request.path.removeprefix("/api/v3"))
            if found and method == request.method:
                pulls = [self.pulls.get(int(number)) for number in found.groups()]
                if all(pulls):
                    return handler(self, request, *pulls)
        return 404, {"message": "Not Found"}, {}

    @route("GET", rf"/repos/{REPOSITORY}/issues/\d+")
    def _issue(self, request):
        issue = self.issues.get(int(request.path.rpartition("/")[2]))
        return (200, issue, {}) if issue else (404, {"message": "Not Found"}, {})

    @route("GET", "/user")
    def _user(self, request):
        if self.login.endswith("[bot]"):
            return 403, {"message": "Resource not accessible by integration"}, {}
        return 200, {"login": self.login}, {}

    @route("GET", f"/repos/{REPOSITORY}")
    def _repository(self, request):
        return 200, self.about(), {}

    def about(self):
        default_branch = self.repo.git("symbolic-ref", "--short", "HEAD")
        return {"id": self.repository_id, "default_branch": default_branch}

    def listed(self, pull):
        """Return a pull request as a list or a webhook has it. One with no branch is a fork's."""
        ours = {"id": self.repository_id, "full_name": REPOSITORY}
        changed = datetime.fromtimestamp(int(pull.updated_at), UTC).isoformat()
        return {name: getattr(pull, name) for name in ("number", "state", "body")} | {
            "updated_at": changed,
            "merged_at": changed if pull.merged else None,
            "head": {"ref": pull.branch or "patch-1", "repo": ours if pull.branch else None},
            "base": {"ref": pull.base, "repo": ours},
        }

    @route("GET", f"/repos/{REPOSITORY}/pulls")
    def _list_pulls(self, request):
        state, branch = request.query["state"], request.query.get("head", "").partition(":")[2]
        found = [pull for pull in self.pulls.values() if state in (pull.state, "all")]
        found = [pull for pull in found if branch in (pull.branch, "")]
        order = "updated_at" if request.query.get("sort") == "updated" else "number"
        found.sort(key=attrgetter(order), reverse=True)
        return self._page(request, list(map(self.listed, found)))

    @route("POST", f"/repos/{REPOSITORY}/pulls")
    def _open_pull(self, request):
        wanted = json.loads(request.body)
        branch, text = wanted["head"], {"title": wanted["title"], "body": wanted.get("body")}
        if not self.repo.git("branch", "--list", branch):
            error = {"resource": "PullRequest", "field": "head", "code": "invalid"}
        elif self._open_pulls(branch):
            error = {"message": f"A pull request already exists for acme:{branch}."}
        elif len(text["body"] or "") > MAX_BODY:
            error = {"message": "Body is too long"}
        else:
            pull = self.open(self.repo, branch, wanted["base"], **text)
            pull.branch = branch
            return 201, {"number": pull.number}, {}
        return 422, {"message": "Validation Failed", "errors": [error]}, {}

    def _open_pulls(self, branch):
        return [p for p in self.pulls.values() if (p.branch, p.state) == (branch, "open")]

    @route("POST", rf"/repos/{REPOSITORY}/issues/(\d+)/comments")
    def _converse(self, request, pull):
        return 201, self.remark(pull, "conversation", json.loads(request.body)["body"]), {}

    @route("GET", rf"/repos/{REPOSITORY}/issues/(\d+)/comments")
    def _list_conversation(self, request, pull):
        return self._page(request, pull.conversation)

    @route("PATCH", rf"/repos/{REPOSITORY}/issues/comments/\d+")
    def _edit_conversation(self, request):
        number, place = divmod(int(request.path.rpartition("/")[2]), _IDS_FOR_EACH_PULL)
        remark, edit = self.pulls[number].conversation[place - 1], json.loads(request.body)
        if len(edit["body"]) > MAX_BODY:
            return 422, {"message": "Body is too long"}, {}
        remark |= edit
        return 200, remark, {}

    @route("GET", _PULL)
    def _pull(self, request, pull):
        base = {"ref": pull.base, "sha": pull.base_sha, "repo": {"full_name": REPOSITORY}}
        source = {"full_name": pull.fork or REPOSITORY, "pushed_at": pull.pushed_at}
        ends = {"base": base, "head": {"sha": self.repo.git("rev-parse", pull.ref), "repo": source}}
        state = {name: getattr(pull, name) for name in ("state", "merged", "merge_commit_sha")}
        words = {"title": pull.title, "body": pull.body, "user": {"login": pull.author}}
        return 200, words | state | ends, {}

    @route("GET", f"/repos/{REPOSITORY}/collaborators/[^/]+/permission")
    def _permission(self, request):
        login = unquote(request.path.split("/")[-2])
        return 200, {"permission": "write" if login in self.writers else "read"}, {}

    @route("POST", rf"{_PULL}/comments/\d+/replies")
    def _reply(self, request, pull):
        first = pull.comments[int(request.path.split("/")[-2]) - 1]
        place = {"in_reply_to_id": first["id"], "path": first["path"]}
        return 201, self.remark(pull, "comments", json.loads(request.body)["body"], **place), {}

    @route("POST", "/api/graphql")
    def _graphql(self, request):
        query, variables = itemgetter("query", "variables")(json.loads(request.body))
        if "resolveReviewThread" not in query:
            return 200, {"data": {"repository": {"pullRequest": self._threads(variables)}}}, {}
        if not self.may_resolve:
            error = {"type": "FORBIDDEN", "message": "Resource not accessible by integration"}
            return 200, {"data": {"resolveReviewThread": None}, "errors": [error]}, {}
        number, comment = map(int, variables["id"].split(":"))
        self.pulls[number].resolved_by[comment] = self.login
        return 200, {"data": {"resolveReviewThread": {"thread": {"id": variables["id"]}}}}, {}

    def _threads(self, variables):
        pull, start = self.pulls[variables["number"]], int(variables.get("after") or 0)
        threads = [
            {
                "id": f"{pull.number}:{first['id']}",
                "isResolved": first["id"] in pull.resolved_by,
                "resolvedBy": (login := pull.resolved_by.get(first["id"])) and {"login": login},
                "comments": {
                    "nodes": [{"id": first["node_id"], "lastEditedAt": first.get("edited")}]
                },
            }
            for first in pull.comments
            if "in_reply_to_id" not in first
        ]
        end = start + self.page_size
        more = {"hasNextPage": end < len(threads), "endCursor": str(end)}
        return {"reviewThreads": {"nodes": threads[start:end], "pageInfo": more}}

    def _follow_branch(self, pull):
        if pull.branch and pull.state == "open":
            self.repo.git("update-ref", pull.ref, pull.branch)

    @route("PUT", f"{_PULL}/merge")
    def _merge(self, request, pull):
        self.before_merge(pull)
        self._follow_branch(pull)
        wanted, head = json.loads(request.body), self.repo.git("rev-parse", pull.ref)
        if pull.state != "open":
            return 405, {"message": "Pull Request is not mergeable"}, {}
        if wanted["merge_method"] not in self.merge_methods:
            return 405, {"message": "Merge commits are not allowed on this repository."}, {}
        if wanted["sha"] != head:
            return 409, {"message": "Head branch was modified. Review and try again."}, {}
        tree = self.repo.git("merge-tree", "--write-tree", pull.base, head)
        parents = ["-p", pull.base] + ["-p", head] * (wanted["merge_method"] == "merge")
        words = ("-m", wanted["commit_title"], "-m", wanted["commit_message"])
        pull.merge_commit_sha = self.repo.git("commit-tree", *parents, *words, tree)
        self.repo.git("update-ref", f"refs/heads/{pull.base}", pull.merge_commit_sha)
        pull.state, pull.merged = "closed", True
        return 200, {"sha": pull.merge_commit_sha, "merged": True}, {}

    @route("GET", rf"/repos/{REPOSITORY}/commits/\w+/check-runs")
    def _list_check_runs(self, request):
        status, runs, headers = self._page(request, self.check_runs(request.path.split("/")[-2]))
        return status, {"check_runs": runs}, headers

    @route("GET", rf"/repos/{REPOSITORY}/commits/\w+/status")
    def _list_statuses(self, request):
        return 200, {"statuses": self.statuses(request.path.split("/")[-2])}, {}

    @route("GET", f"/repos/{REPOSITORY}/actions/runs")
    def _list_workflow_runs(self, request):
        return 200, {"workflow_runs": self.workflow_runs(request.query["head_sha"])}, {}

    @route("GET", f"{_PULL}/commits")
    def _list_commits(self, request, pull):
        return self._page(request, [{"sha": sha} for sha in self._commits(pull)])

    @route("GET", f"{_PULL}/files")
    def _list_files(self, request, pull):
        patches = self._patches(pull, pull.ref).items()
        return self._page(request, [{"filename": name, "patch": patch} for name, patch in patches])

    @route("GET", f"{_PULL}/reviews")
    def _list_reviews(self, request, pull):
        return self._page(request, pull.reviews)

    @route("GET", f"{_PULL}/comments")
    def _list_comments(self, request, pull):
        return self._page(request, pull.comments)

    @route("POST", f"{_PULL}/comments")
    def _comment_on_file(self, request, pull):
        comment = json.loads(request.body)
        is_changed = comment["path"] in self._patches(pull, comment["commit_id"])
        if comment["subject_type"] != "file" or not is_changed or len(comment["body"]) > MAX_BODY:
            return 422, {"message": "Validation Failed"}, {}
        return 201, self.remark(pull, "comments", **comment), {}

    @route("POST", f"{_PULL}/reviews")
    def _review(self, request, pull):
        review = json.loads(request.body)
        comments = review.pop("comments", [])
        if complaint := self._complaint(pull, review, comments):
            return 422, {"message": "Unprocessable Entity", "errors": [complaint]}, {}
        for comment in comments:
            self.remark(pull, "comments", **comment)
        return 200, self.remark(pull, "reviews", **review), {}

    def _complaint(self, pull, review, comments):
        if review["commit_id"] not in self._commits(pull):
            return "The commit is not part of the pull request"
        if any(len(text["body"]) > MAX_BODY for text in (review, *comments)):
            return "Body is too long"
        patches = self._patches(pull, review["commit_id"])
        for comment in comments:
            sign = "-" if comment["side"] == "LEFT" else r"\+"
            hunks = re.findall(rf"(?m)^@@.*? {sign}(\d+),?(\d*)", patches.get(comment["path"], ""))
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            if "start_line" in comment and not (first < last and comment["start_side"]):
                return "Pull request review thread start line must precede the end line"
            if not any(int(at) <= first <= last < int(at) + int(n or 1) for at, n in hunks):
                return "Pull request review thread line must be part of the diff"
        return None

    def _commits(self, pull):
        return self.repo.git("rev-list", "--reverse", f"{pull.base}..{pull.ref}").split()

    def _patches(self, pull, head):
        diff = ("diff", "--no-renames", f"{pull.base}...{head}")
        names = filter(None, self.repo.git(*diff, "--name-only", "-z").split("\0"))
        return {
            name: "@@" + self.repo.git(*diff, "--", name).partition("\n@@")[2] for name in names
        }

    def _page(self, request, items):
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        page = int(request.query.get("page", 1))
        link = {"Link": f'<{self.url}{request.path}?page={page + 1}>; rel="next"'}
        return 200, items[(page - 1) * size : page * size], link if items[page * size :] else {}

    def _git(self, request):
        login = b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {login}":
            return 401, b"", {"WWW-Authenticate": "Basic"}
        variables = {
            "GIT_PROJECT_ROOT": str(self.repo.path.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": self.login,
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": "&".join(map("=".join, request.query.items())),
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        command, env = ["git", "http-backend"], self.repo.env | variables
        output = subprocess.run(command, input=request.body, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), body, headers


def with_suggestion(text, comment):
    """Return a file's text as it is once the comment's suggestion has been committed."""
    (fence,) = [each for each in MarkdownIt().parse(comment["body"]) if each.info == "suggestion"]
    lines = text.splitlines(keepends=True)
    lines[comment.get("start_line", comment["line"]) - 1 : comment["line"]] = [fence.content]
    return "".join(lines)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        sent = {name.lower(): value for name, value in self.headers.items()}
        content = self.rfile.read(int(sent.get("content-length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), sent, content)
        status, body, headers = self.server.github.answer(request)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_PATCH = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
