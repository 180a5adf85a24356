import pytest
from hypothesis import given
from hypothesis import strategies as st

from quorum.team.web.quotes import marked


@pytest.mark.parametrize(
    ("text", "quote", "found"),
    [
        ("Use Signed\n  tokens now", "signed tokens", "Signed\n  tokens"),
        ("Keep a server side session.", "server-side sessions", "server side session"),
        ("A server-side session store", "server-side sessions", "server-side session"),
        ("Issue JWTs", "jwt", "JWTs"),
        ("Don’t retry", "don't retry", "Don’t retry"),
        ("Straße, then STRASSE", "then strasse", "then STRASSE"),
        ("把会话改为签名令牌存储", "签名令牌", "签名令牌"),
        ("users and RS keys", "RS", "RS"),
        ("Use C++ (not C)", "c++ (not", "C++ (not"),
        ("Keep the user in a session", "the user in a sessio", "the user in a sessio"),
        ("A tokenizer", "token", ""),
        ("Anything", "-", ""),
    ],
)
def test_a_quote_is_found_as_the_plan_spells_it(text, quote, found):
    assert marked(text, quote).quote == found


@given(st.text(), st.text(max_size=3))
def test_marking_changes_no_character(text, quote):
    split = marked(text, quote, whole=True)

    assert split.before + split.quote + split.after == text
