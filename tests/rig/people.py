"""Adds people's reviews and a required review to the GitHub on loopback."""

import re

from rig.github import REPOSITORY, GitHub


class GitHubWithPeople(GitHub):
    def __init__(self, user):
        super().__init__(user)
        self.writers = {"lead"}
        self.requires_review = None
        """With "refuses" a merge gets 405. With "bypassed" it works, as for an administrator."""

    def decide(self, login, state, body="", number=1, **inline):
        """Leave a person's review. `inline` is one comment's path, line and text."""
        pull = self.pulls[number]
        review = {"id": 1000 + len(pull.reviews), "state": state, "author_association": "MEMBER"}
        self.remark(pull, "reviews", body, login, **review)
        if inline:
            text = inline.pop("text")
            self.remark(
                pull, "comments", text, login, pull_request_review_id=review["id"], **inline
            )

    def answer(self, request):
        path = request.path.removeprefix(f"/api/v3/repos/{REPOSITORY}")
        pull = re.fullmatch(r"/pulls/(\d+)(/merge)?", path)
        if not (pull and self.requires_review) or self._is_approved(int(pull[1])):
            return super().answer(request)
        if pull[2] and self.requires_review == "refuses":
            said = "At least 1 approving review is required by reviewers with write access."
            return 405, {"message": said}, {}
        status, body, headers = super().answer(request)
        state = "blocked" if self.requires_review == "bypassed" else "unknown"
        return status, body | {"mergeable_state": state}, headers

    def _is_approved(self, number):
        return any(
            review.get("state") == "APPROVED" and review["user"]["login"] in self.writers
            for review in self.pulls[number].reviews
        )
