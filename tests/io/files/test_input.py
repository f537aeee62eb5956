import pickle
import unicodedata
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chordwood as cw
from chordwood.errors import InputFileNotFoundError, InputTypeError
from chordwood.io.files.input import decode_text

READERS = [cw.read_graph, cw.read_table]


@pytest.mark.parametrize("read_file", READERS)
def test_reader_raises_file_not_found_with_path(tmp_path, read_file):
    with pytest.raises(InputFileNotFoundError) as raised:
        read_file(tmp_path / "missing.csv")
    expected = f"{tmp_path / 'missing.csv'}: cannot read the file: No such file or directory"
    assert str(raised.value) == str(pickle.loads(pickle.dumps(raised.value))) == expected


@pytest.mark.parametrize("read_file", READERS)
def test_reader_rejects_directory_and_empty_path(tmp_path, read_file):
    for path, message in (tmp_path, "Is a directory"), ("", "non-empty file name"):
        with pytest.raises(cw.InputError, match=message):
            read_file(path)


@pytest.mark.parametrize("access_file", [*READERS, partial(cw.write_graph, [(0, 1)])])
@pytest.mark.parametrize("path", [3, None, b"edges.csv", ["edges.csv"]])
def test_path_of_wrong_type_raises_type_error(access_file, path):
    with pytest.raises(InputTypeError, match=r"^path must be a str"):
        access_file(path)


@settings(max_examples=100)
@given(st.text(st.characters(categories=["Lu", "Ll", "Nd", "P", "So"]), min_size=1))
def test_decode_text_detects_unicode_encodings(text):
    decoded = {decode_text(text.encode(encoding)) for encoding in ("utf-8", "utf-8-sig", "utf-16")}
    assert decoded == {unicodedata.normalize("NFC", text)}
