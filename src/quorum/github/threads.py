"""Reads and resolves the threads of a pull request. Only the GraphQL API knows who resolved one."""

from pydantic import AliasPath, BaseModel, Field

from quorum.github.client import MAX_PAGES
from quorum.github.pulls import Account, PullApi

_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { id lastEditedAt } } }
    }
  } }
}"""
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
_LISTED = ("repository", "pullRequest", "reviewThreads")


class ReviewThread(BaseModel):
    id: str
    is_resolved: bool = Field(validation_alias="isResolved")
    resolved_by: Account | None = Field(None, validation_alias="resolvedBy")
    comment: str = Field("", validation_alias=AliasPath("comments", "nodes", 0, "id"))
    """This is the `node_id` of the comment that opens it."""
    edited_at: str | None = Field(
        None, validation_alias=AliasPath("comments", "nodes", 0, "lastEditedAt")
    )


class _Page(BaseModel):
    threads: list[ReviewThread] = Field(validation_alias=AliasPath(*_LISTED, "nodes"))
    has_more: bool = Field(validation_alias=AliasPath(*_LISTED, "pageInfo", "hasNextPage"))
    cursor: str | None = Field(validation_alias=AliasPath(*_LISTED, "pageInfo", "endCursor"))


async def read_threads(api: PullApi) -> dict[str, ReviewThread]:
    """Return each thread under the `node_id` of its first comment."""
    owner, _, name = api.repository.partition("/")
    variables: dict[str, object] = {"owner": owner, "name": name, "number": api.number}
    threads: dict[str, ReviewThread] = {}
    for _page in range(MAX_PAGES):
        page = await api.github.query(_THREADS, variables, _Page)
        threads |= {thread.comment: thread for thread in page.threads if thread.comment}
        if not page.has_more:
            break
        variables["after"] = page.cursor
    return threads


async def resolve_thread(api: PullApi, thread: ReviewThread) -> None:
    await api.github.query(_RESOLVE, {"id": thread.id}, dict[str, object])
