import gzip

import numpy as np
import pandas
import pytest
from pandas.testing import assert_frame_equal

import chordwood as cw
from chordwood.errors import DataWarning

CANONICAL = "dose,año,size,group\n0.5,3,1200.25,sí\n-1.25,4,7.5,no\n2,5,,sí\n"
FRAME = pandas.DataFrame(
    {"dose": [0.5, -1.25, 2], "año": [3, 4, 5], "size": [1200.25, 7.5, np.nan], "group": ["sí", "no", "sí"]}
)
DECIMAL_COMMA_TEXT = CANONICAL.replace(",", ";").replace(".", ",")

VARIANTS = {
    "canonical": CANONICAL,
    "windows": DECIMAL_COMMA_TEXT.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CANONICAL.encode("utf-8-sig"),
    "utf-16 with tabs and decimal commas": DECIMAL_COMMA_TEXT.replace(";", "\t").encode("utf-16"),
    "gzip": gzip.compress(CANONICAL.encode()),
    "thousands points": DECIMAL_COMMA_TEXT.replace("1200", "1.200"),
    "thousands commas": CANONICAL.replace("1200.25", '"1,200.25"'),
    "thousands apostrophes": CANONICAL.replace("1200", "1'200"),
    "quoted decimal commas": '"' + DECIMAL_COMMA_TEXT.replace(";", '","').replace("\n", '"\n"')[:-1],
    "typographic": CANONICAL.replace("-", "−").replace("7.5", "７．５"),
    "title": "Trial 7,,,\n,,,\n" + CANONICAL,
    "title without delimiters": "Trial 7, second run\nBy the lab\n\n" + DECIMAL_COMMA_TEXT,
    "comments": "# Exported: 2021\n" + CANONICAL.replace("no\n", "no\n# checked\n"),
    "many comments": "#meta data\n" * 150 + CANONICAL,
    "group names": "Input,,Output,\n" + CANONICAL,
    "empty rows": CANONICAL.replace("no\n", "no\n\n,,,\n") + ",,,\n",
    "concatenated files": CANONICAL.replace("no\n", "no\ndose,año,size,group\n"),
    "empty columns": "," + CANONICAL.replace("\n", ",,\n,")[:-1],
    "padded": CANONICAL.replace(",", "  ,\xa0"),
    "spaces": CANONICAL.replace(",,", ",NA,").replace(",", "   "),
    **{
        token: CANONICAL.replace(",,", f",{token},")
        for token in ("NA", "n/a", "NULL", ".", "-", "?", "#N/A", "None")
    },
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_read_table_accepts_format_variants(write_input_file, content):
    assert_frame_equal(cw.read_table(write_input_file(content)), FRAME)


@pytest.mark.parametrize("corner", ['"",', ""], ids=["write.csv", "write.table"])
def test_read_table_uses_row_names_as_index(write_input_file, corner):
    header, *rows = CANONICAL.splitlines()
    frame = cw.read_table(
        write_input_file("\n".join([corner + header, *(f'"r{i}",{row}' for i, row in enumerate(rows))]))
    )
    assert_frame_equal(frame, FRAME.set_axis(["r0", "r1", "r2"]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1.5,2\n3,4\n", {"V1": [1.5, 3], "V2": [2, 4]}),
        ("yes,no\nno,no\nyes,yes\n", {"V1": ["yes", "no", "yes"], "V2": ["no", "no", "yes"]}),
        ("0,1,2\n0.5,7,8\n", {"0": [0.5], "1": [7], "2": [8]}),
        ("a,,c\n1,2,3\n4,5,6\n", {"a": [1, 4], "V2": [2, 5], "c": [3, 6]}),
        ("# of visits,% fat\n1,2\n3,4\n", {"# of visits": [1, 3], "% fat": [2, 4]}),
        ("a;b\n1,234;2,5\n5;3\n", {"a": [1.234, 5], "b": [2.5, 3]}),
        ("a;b\n1.234;2,5\n5;3\n", {"a": [1234, 5], "b": [2.5, 3]}),
        ("a;b\n1.234;2.5\n5;3\n", {"a": [1.234, 5], "b": [2.5, 3]}),
        ('a,b\n"1,234",2.5\n5,3\n', {"a": [1234, 5], "b": [2.5, 3]}),
        ("pain,sign\nNone,-\nmild,+\n", {"pain": ["None", "mild"], "sign": ["-", "+"]}),
        (
            "n,ok\n0,TRUE\n1,FALSE\n2+,TRUE\n2+,TRUE\n",
            {"n": ["0", "1", "2+", "2+"], "ok": [True, False, True, True]},
        ),
        (
            "p,q\n" + "".join(f"{i}.5%,${i}\n" for i in range(6)),
            {"p": [i + 0.5 for i in range(6)], "q": [*range(6)]},
        ),
    ],
)
def test_read_table_infers_names_and_types(write_input_file, content, expected):
    assert cw.read_table(write_input_file(content)).to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "Title\n\n" + CANONICAL.replace("7.5", "about 7"),
            "line 5, column 'size': 'about 7' is not a number",
        ),
        ("a,b\n0,1\n1,x\n1,0\n", "line 3, column 'b': 'x' is not a number"),
        ("a,b\nkg,cm\n1,2\n3,4\n", "line 2, column 'a': 'kg' is not a number"),
        ('a,b\n"1,234",2\n5,3\n', "line 2, column 'a'.*decimal or a thousands separator"),
        (CANONICAL.replace("7.5", "7,5"), "line 3 has 5 cells, expected 4"),
        ("a,b\n1.5,2,5\n3.5,4,5\n", "line 2 has 3 cells, expected 2"),
        ("a,b,a\n1,2,3\n", "line 1: duplicate column name 'a'"),
        ("a,b\n", "no data rows"),
        (b"PK\x03\x04junk", "workbook"),
        (b"PAR1junkPAR1", "Parquet"),
    ],
)
def test_read_table_error_names_line(write_input_file, content, message):
    with pytest.raises(cw.InputError, match=message):
        cw.read_table(write_input_file(content))


def test_read_table_keeps_text_columns_as_strings(write_input_file):
    frame = cw.read_table(write_input_file("id,x\n007,1\n8,2\n8b,3\n"), text=["id"])
    assert frame.to_dict("list") == {"id": ["007", "8", "8b"], "x": [1, 2, 3]}


def test_read_table_merges_spelling_variants_but_not_genotypes(write_input_file):
    with pytest.warns(DataWarning, match="'Yes.' as 'yes'"):
        frame = cw.read_table(write_input_file("sick,gene\nYes.,Aa\nyes,AA\nyes,aa\nno,Bb\n"))
    assert frame.to_dict("list") == {"sick": ["yes", "yes", "yes", "no"], "gene": ["Aa", "AA", "aa", "Bb"]}


def test_read_table_drops_summary_row(write_input_file):
    with pytest.warns(DataWarning, match="line 4 .'Total'") as caught:
        assert cw.read_table(write_input_file("name,x\na,1\nb,2\nTotal,3\n"))["x"].tolist() == [1, 2]
    assert caught[0].filename == __file__


def test_read_table_rejects_too_many_columns(write_input_file):
    with pytest.raises(cw.LimitError, match="100,000 columns"):
        cw.read_table(write_input_file("1," * 100_001 + "\n"))


def test_read_table_accepts_parquet(directory):
    FRAME.to_parquet(directory / "table.parquet")
    assert_frame_equal(cw.read_table(directory / "table.parquet"), FRAME)
