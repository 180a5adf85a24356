import pytest

from rig.user import answer


def reading(*stretches):
    inputs = ({"filePath": "app.py", "offset": first, "limit": limit} for first, limit in stretches)
    return [*({"tool": "read", "input": given} for given in inputs), {"answer": answer()}]


@pytest.mark.usefixtures("in_process")
def test_a_whole_project_is_approved_only_once_some_seat_saw_each_line(user):
    project = user.repo()
    project.commit({"app.py": "".join(f"v{number} = 1\n" for number in range(9002))})
    user.api_seat("first", reading((1, 1552)))

    partly = user.review(project, "all")

    assert partly["verdict"] == "incomplete"
    assert "No seat saw 7,450 lines" in " ".join(partly["reasons"])
    user.api_seat("second", reading((1553, 2500), (4053, 2500), (6553, 2500)))
    assert user.review(project, "all")["verdict"] == "approve"
