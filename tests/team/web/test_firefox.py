import pytest

from rig.firefox import PROGRAM, firefox
from rig.plans import SERVER_SIDE, THEME, TOKENS
from rig.team import TeamServer
from rig.user import eventually


@pytest.mark.skipif(not PROGRAM, reason="Firefox is not installed")
def test_a_member_signs_in_watches_the_board_and_rules_in_firefox(tmp_path, mailbox):
    with (
        TeamServer(tmp_path, **mailbox.settings) as server,
        firefox(tmp_path / "profile", server.operator.env) as page,
    ):
        ann, bob = server.person("ann", "acme"), server.person("bob", "acme")
        ann.call("declare_intent", agent_name="claude", **TOKENS)
        bob.call("declare_intent", agent_name="codex", **SERVER_SIDE)

        page.call("Navigate", url=server.url)
        page.type("[name=email]", ann.email)
        page.click("main button")
        page.shows("Check your mail")
        page.call("Navigate", url=eventually(lambda: mailbox.links(ann.email))[0])
        page.click("main button")
        page.find("#connection.good")
        page.run("window.neverReloaded = true")
        ann.call("declare_intent", agent_name="other", **THEME)
        page.shows(THEME["plan_text"])
        page.click("#C1 [name=for][value=first]")
        page.type("#C1 [name=note]", "They need no store.")
        page.click("#C1 button.primary")

        page.shows("Nothing waits on you here")
        assert page.run("window.neverReloaded")
        assert bob.call("check_verdict", agent_name="codex", clash_id="C1")["verdict"] == "revise"
