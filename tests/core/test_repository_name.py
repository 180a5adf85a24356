import pytest

from quorum.core.errors import UsageError
from quorum.core.projects.repository_name import repository_name

SPELLINGS = {
    "acme/shop": [
        " Acme/Shop\n",
        "acme/shop.git",
        "github.com/acme/shop",
        "git@github.com:acme/shop.git",
        "work:acme/shop",
        "w:acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git://github.com/acme/shop",
        "git+https://github.com/acme/shop.git#main",
        "https://x-access-token:p@ss/word@github.com/acme/shop.git/",
        "https://www.github.com/acme/shop/pull/3?w=1",
        "https://bitbucket.example.com/scm/acme/shop.git",
    ],
    "group/team/shop.js": [
        "group/team/shop.js",
        "https://gitlab.com/group/team/shop.js.git",
        "git@gitlab.com:group/team/shop.js.git",
    ],
    "acme/retail/shop": [
        "https://acme@dev.azure.com/acme/retail/_git/shop",
        "git@ssh.dev.azure.com:v3/acme/retail/shop",
    ],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_remote_gives_one_name(name):
    assert {typed: repository_name(typed) for typed in SPELLINGS[name]} == dict.fromkeys(
        SPELLINGS[name], name
    )


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "shop",
        "/home/ann/shop",
        "../shop",
        "~/code/shop",
        "C:/code/shop",
        "a/../b",
        "file:///srv/a/b",
        "a b/c",
        "a/" + "b" * 250,
    ],
)
def test_a_path_or_half_a_name_is_refused(typed):
    with pytest.raises(UsageError, match="does not name a repository"):
        repository_name(typed)
