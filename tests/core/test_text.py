import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from quorum.core.masking import mask
from quorum.core.text.decoding import decode, decode_source

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_text_is_read_and_saved_again_in_its_own_encoding(encoding):
    data = "café, 5 €\r\n".encode(encoding)
    read = decode(data)
    assert read.text == "café, 5 €\r\n"
    assert read.encode(read.text) == data


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
def test_a_lone_mark_is_an_empty_file_and_nothing_is_logged(encoding, caplog):
    assert decode("\ufeff".encode(encoding)).text == ""
    assert not caplog.records


@pytest.mark.parametrize("encoding", WIDE)
def test_a_mark_in_front_of_plain_code_does_not_hide_it(encoding):
    code = "import os; os.remove(path)\n\n"
    assert decode_source("\ufeff".encode(encoding) + code.encode()).text == code


@pytest.mark.parametrize("encoding", WIDE)
def test_a_secret_in_a_damaged_file_is_masked(encoding):
    masked, count = mask(f"\ufeffone\n{TOKEN}\n".encode(encoding) + b"\x81")
    assert count == 1
    assert decode_source(masked).text.startswith("one\n[REDACTED]\n")


@given(st.binary())
@example(b"\x81\x8d caf\xe9")
@example(b"\xff\xfe\x00\xd8")
def test_no_optional_guesser_is_ever_asked(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bs4.dammit._chardet_dammit", lambda _: pytest.fail("It guessed."))
        assert "\0" not in decode_source(data).text


def test_plain_ascii_does_not_load_the_library():
    program = (
        "import sys, quorum.core.text.decoding as t; t.decode(b'a'); print('bs4' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
