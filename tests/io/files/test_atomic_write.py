import os

import pytest

import chordwood as cw
from chordwood.io.files.atomic_write import open_atomic_file


@pytest.mark.parametrize("error_class", [KeyboardInterrupt, OSError])
def test_open_atomic_keeps_existing_file_on_error(tmp_path, error_class):
    def write_and_raise():
        with open_atomic_file(tmp_path / "out.csv") as file:
            file.write(b"partial")
            raise error_class

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(error_class):
        write_and_raise()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


def test_write_graph_preserves_symlink_and_permissions(tmp_path):
    (tmp_path / "target.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("target.csv")
    cw.write_graph(cw.Graph.complete(2), tmp_path / "link.csv")
    assert (tmp_path / "target.csv").read_text() == "source,target\n0,1\n"
    assert (tmp_path / "target.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [("missing/a.csv", "missing does not exist"), ("", "it is a directory"), ("a.docx", "the formats are")],
)
def test_write_graph_rejects_invalid_path(tmp_path, name, message):
    with pytest.raises(cw.InputError, match=message):
        cw.write_graph(cw.Graph.complete(2), tmp_path / name, format=None if name else "csv")
    assert not os.listdir(tmp_path)


def test_write_graph_rejects_symlink_loop(tmp_path):
    (tmp_path / "a.csv").symlink_to("a.csv")
    with pytest.raises(cw.InputError, match="symbolic link loop"):
        cw.write_graph(cw.Graph.complete(2), tmp_path / "a.csv")
