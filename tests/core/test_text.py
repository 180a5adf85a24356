import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from quorum.core.text.decoding import decode, decode_source


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_text_is_read_and_saved_again_in_its_own_encoding(encoding):
    data = "café, 5 €\r\n".encode(encoding)
    read = decode(data)
    assert read.text == "café, 5 €\r\n"
    assert read.encode(read.text) == data


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_read_and_nothing_is_logged(data, caplog):
    assert decode(data).text == ""
    assert not caplog.records


@given(st.binary())
@example(b"\x81\x8d caf\xe9")
@example(b"\xff\xfe\x00\xd8")
def test_no_optional_guesser_is_ever_asked(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bs4.dammit._chardet_dammit", lambda _: pytest.fail("It guessed."))
        assert "\0" not in decode_source(data).text
