"""Fuzz tests: any input produces a result, an `InputError` or a `LimitError`."""

import contextlib
import io
import os

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chordwood as cw

pytestmark = pytest.mark.filterwarnings("ignore::chordwood.ChordwoodWarning")
# For more examples: CHORDWOOD_FUZZ=5000 pytest tests/io/test_fuzz.py
fuzz_settings = settings(max_examples=int(os.environ.get("CHORDWOOD_FUZZ", "100")))

GRAPH = cw.Graph([(0, 1), (1, 2), (0, 2), (2, 3)], [0.5, 2, 3, 1e-9], vertices=5)
TOKENS = [
    *(bytes([byte]) for byte in b",,;;\t| \n\n\r\"'#%-+.019abc<>[]{}=~?\0\xff\xe9"),
    *(
        b"source",
        b"target",
        b"weight",
        b"sample",
        b"NA",
        b"inf",
        b"1,5",
        b"1.234",
        b"1e999",
        b"9" * 25,
        b"sep=",
        b"```",
    ),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"\x1f\x8b", b"# vertex ", b"Total", b"TRUE", "é²٣−".encode()),
]
TOKEN_SEQUENCES = st.lists(st.sampled_from(TOKENS), max_size=40).map(b"".join)
CELLS = st.lists(st.sampled_from(TOKENS[11:]), max_size=2).map(b"".join)
GRIDS = (
    st.tuples(st.integers(1, 4), st.sampled_from([b",", b";", b" "]))
    .flatmap(
        lambda shape: st.lists(
            st.lists(CELLS, min_size=shape[0], max_size=shape[0]).map(shape[1].join), max_size=5
        )
    )
    .map(b"\n".join)
)


@st.composite
def mutate_bytes(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        offset = draw(st.integers(0, len(content)))
        patch = draw(st.lists(st.sampled_from(TOKENS), max_size=2).map(b"".join) | st.binary(max_size=2))
        content = (
            content[:offset]
            + patch
            + content[offset + draw(st.sampled_from([0, 1, 2, len(patch), len(content)])) :]
        )
    return content


def check_reader(read_file, path, expected_type):
    with contextlib.suppress(cw.InputError, cw.LimitError):
        result = read_file(path)
        assert isinstance(result, expected_type)
        if expected_type is cw.Graph:
            assert ((result.edges >= 0) & (result.edges < len(result.vertices))).all()


@pytest.mark.parametrize(
    "extension",
    ["csv", "txt", "graphml", "gml", "g6", "mtx", "gr", "td", "csv.gz", "csv.bz2", "csv.xz", "csv.zst"],
)
@fuzz_settings
@given(data=st.data())
def test_read_graph_handles_mutated_files(write_input_file, directory, extension, data):
    cw.write_graph(GRAPH, directory / f"valid.{extension}")
    content = data.draw(mutate_bytes((directory / f"valid.{extension}").read_bytes()))
    check_reader(cw.read_graph, write_input_file(content, f"mutated.{extension}"), cw.Graph)


@pytest.mark.parametrize(
    "strategy", [st.binary(max_size=60), TOKEN_SEQUENCES, GRIDS], ids=["bytes", "tokens", "grids"]
)
@fuzz_settings
@given(data=st.data())
def test_readers_handle_arbitrary_bytes(write_input_file, strategy, data):
    path = write_input_file(data.draw(strategy), "anything")
    check_reader(cw.read_graph, path, cw.Graph)
    check_reader(cw.read_table, path, pandas.DataFrame)


def serialize_table(method):
    file = io.BytesIO()
    getattr(pandas.DataFrame({"a": [1.5, 2, 3], "b": [2, None, 1], "c": ["x", "y", "x"]}), method)(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "strategy",
    [mutate_bytes(serialize_table(f"to_{format_name}")) for format_name in ("csv", "excel", "parquet")],
)
@fuzz_settings
@given(data=st.data())
def test_read_table_handles_mutated_files(write_input_file, strategy, data):
    check_reader(cw.read_table, write_input_file(data.draw(strategy), "table"), pandas.DataFrame)
