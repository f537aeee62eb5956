import datetime
import struct
import zipfile

import numpy as np
import openpyxl
import pandas
import pytest
from pandas.testing import assert_frame_equal

import chordwood as cw

FRAME = pandas.DataFrame(
    {"dose": [0.5, -1.25, 2], "año": [3, 4, 5], "size": [1200.25, 7.5, np.nan], "group": ["sí", "no", "sí"]}
)
ROWS = [list(FRAME), [0.5, 3, 1200.25, "sí"], [-1.25, 4, 7.5, "no"], [2, 5, None, "sí"]]


def write_xlsx(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def format_ods_cell(value):
    if value is None:
        return "<table:table-cell/>"
    attributes = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
    return f"<table:table-cell office:value-type={attributes}><text:p>{value}</text:p></table:table-cell>"


def write_ods(path, rows):
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table", "text", "manifest")
    )
    table = "".join(
        f"<table:table-row>{''.join(map(format_ods_cell, row))}</table:table-row>" for row in rows
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {namespaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def pack_biff_record(record_type, layout="", *fields, suffix=b""):
    payload = struct.pack(f"<{layout}", *fields) + suffix
    return struct.pack("<HH", record_type, len(payload)) + payload


def pack_biff_workbook(rows):
    """Return a BIFF8 stream with one worksheet."""
    bof, eof, boundsheet, label, number = 0x809, 0xA, 0x85, 0x204, 0x203
    sheet_offset = 64
    stream = pack_biff_record(bof, "HH12x", 0x600, 0x5)
    stream += pack_biff_record(boundsheet, "I2xBB", sheet_offset, 4, 1, suffix="Data".encode("utf-16-le"))
    stream = (stream + pack_biff_record(eof)).ljust(sheet_offset, b"\0")
    stream += pack_biff_record(bof, "HH12x", 0x600, 0x10)
    for row_index, row in enumerate(rows):
        for column_index, value in enumerate(row):
            if isinstance(value, str):
                text = value.encode("utf-16-le")
                stream += pack_biff_record(
                    label, "HH2xHB", row_index, column_index, len(value), 1, suffix=text
                )
            elif value is not None:
                stream += pack_biff_record(number, "HH2xd", row_index, column_index, value)
    return stream + pack_biff_record(eof)


def write_xls(path, rows):
    """Write a compound file of 512-byte sectors: the allocation table, the directory and the stream."""
    free, chain_end, table_sector = -1, -2, -3
    stream = pack_biff_workbook(rows).ljust(4096, b"\0")  # A shorter stream would require a mini stream.

    def pack_entry(name, entry_type, child, start_sector, byte_count):
        fields = 2 * len(name) + 2, entry_type, 1, free, free, child, start_sector, byte_count
        return struct.pack("<64sHBB3i36xiQ", name.encode("utf-16-le"), *fields)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x2i4x6i", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 4096, chain_end, 0, chain_end, 0, 0
    )
    allocation_table = struct.pack("<10i", table_sector, chain_end, *range(3, 10), chain_end)
    entries = pack_entry("Root Entry", 5, 1, chain_end, 0) + pack_entry("Workbook", 2, free, 2, len(stream))
    sectors = header.ljust(512, b"\xff"), allocation_table.ljust(512, b"\xff"), entries.ljust(512, b"\0")
    path.write_bytes(b"".join(sectors) + stream)


WRITERS = {"xlsx": lambda path, rows: write_xlsx(path, Data=rows), "ods": write_ods, "xls": write_xls}


@pytest.mark.parametrize("extension", WRITERS)
def test_read_table_reads_each_workbook_format(tmp_path, extension):
    WRITERS[extension](path := tmp_path / f"table.{extension}", [["Trial 7"], [None], *ROWS])
    assert_frame_equal(cw.read_table(path), FRAME)
    assert_frame_equal(cw.read_table(path, sheet="Data"), FRAME)


@pytest.mark.parametrize("extension", WRITERS)
def test_read_graph_reads_each_workbook_format(tmp_path, extension):
    rows = [
        ["Friends"],
        [None],
        ["source", "target", "weight"],
        ["Ana", "José", 1.5],
        ["José", "Bo", 1200.25],
    ]
    WRITERS[extension](path := tmp_path / f"edges.{extension}", rows)
    assert cw.read_graph(path) == cw.Graph([("Ana", "José"), ("José", "Bo")], [1.5, 1200.25])


def test_read_table_skips_notes_and_parses_string_cells(tmp_path):
    rows = [[], [None, "Trial 7"], [], *([None, *row] for row in ROWS)]
    rows[4][1], rows[5][1], rows[6][3] = "0,5", "-1,25", "#N/A"
    assert_frame_equal(cw.read_table(write_xlsx(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=rows)), FRAME)


def test_read_table_requires_sheet_among_several_tables(tmp_path):
    path = write_xlsx(
        tmp_path / "a.xlsx", First=[["a", "b"], [1.234, datetime.date(2021, 2, 3)]], Second=ROWS
    )
    assert_frame_equal(cw.read_table(path, sheet="second"), FRAME)
    assert cw.read_table(path, sheet=0).to_dict("list") == {"a": [1.234], "b": ["2021-02-03"]}
    for sheet in None, "Third":
        with pytest.raises(cw.InputError, match="'First', 'Second'"):
            cw.read_table(path, sheet=sheet)


def test_read_table_reports_row_of_invalid_cell(tmp_path):
    with pytest.raises(cw.InputError, match="row 6, column 'dose': 'high'"):
        cw.read_table(write_xlsx(tmp_path / "a.xlsx", Data=[[], *ROWS, ["high", 1, 1, "no"]]))


def test_read_table_rejects_oversized_used_range(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD9000"] = 1
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(cw.LimitError, match="used range"):
        cw.read_table(tmp_path / "a.xlsx")
