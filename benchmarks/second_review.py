"""The bytes that a review sends after a five-line fix, against those of the first review."""

from corpus import source_files
from measuring import Figure, machine

from rig.user import answer, finding, voter

SEATS = ("first", "second", "third")
RULES = "Check each public function's errors, and that no caller is left behind.\n" * 28
FAULT = "".join(f"share_{n} = total_{n} / count_{n}\n" for n in range(5))


def measure():
    for what, blocker in (("one blocker", True), ("no blocker", False)):
        first, second = reviews(blocker)
        yield Figure(f"Sent after a five-line fix in 100 KB, {what}", second, first, 0.1, "KB")


def reviews(blocker):
    with machine() as user:
        repo, files = user.repo(), source_files(20)
        path, text = next(iter(files.items()))
        repo.commit({"REVIEW.md": RULES})
        repo.git("switch", "--quiet", "--create", "topic")
        repo.commit(files | {path: text[:2500] + "\n" + FAULT + text[2500:]})
        found = finding("A share divides by zero", path=path, quote=FAULT.splitlines()[0])
        user.council(**dict.fromkeys(SEATS, answer()) | {"first": answer(*[found] * blocker)})

        def sent(verdict):
            user.models.requests.clear()
            assert user.review(repo)["verdict"] == verdict
            return len(user.models.sent().encode()) / 1000

        first = sent("request-changes" if blocker else "approve")
        repo.commit({path: text[:2500] + "\n" + FAULT.replace("/ count", "/ safe") + text[2500:]})
        for seat in SEATS:
            user.api_seat(seat, voter(answer(), "refute"))
        return first, sent("approve")
