"""The cache key must cover every module whose code can be compiled into a kernel."""

import ast
from pathlib import Path

import pytest

import chordwood
from chordwood.jit import cache

PACKAGE_DIRECTORY = Path(chordwood.__file__).parent


def find_untracked_imports(source):
    """Return the line numbers of Chordwood imports that `list_imported_files` does not follow."""
    line_numbers = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            is_untracked = any(alias.name.startswith("chordwood") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            is_internal = node.level or node.module.startswith("chordwood")
            is_untracked = is_internal and (
                node.level or node.is_lazy or node.col_offset or node.module == "chordwood"
            )
        else:
            continue
        line_numbers += [node.lineno] * bool(is_untracked)
    return line_numbers


def test_source_digest_changes_with_indirect_callee(tmp_path, monkeypatch):
    (package := tmp_path / "chordwood").mkdir()
    (package / "caller.py").write_text("from chordwood import (\n    intermediate,\n)\n")
    (package / "intermediate.py").write_text("from chordwood.callee import step\n")
    monkeypatch.setattr(cache, "_SOURCE_ROOT", tmp_path)
    digests = set()
    for version in "12":
        (package / "callee.py").write_text(f"step = {version}\n")
        cache.compute_source_digest.cache_clear()
        digests.add(cache.compute_source_digest(package / "caller.py"))
    assert len(digests) == 2


def test_kernel_dependencies_use_only_tracked_imports():
    pending = [path for path in PACKAGE_DIRECTORY.rglob("*.py") if "@jit_" in path.read_text()]
    assert len(pending) > 20
    visited = set()
    while pending:
        if (path := pending.pop()) not in visited:
            visited.add(path)
            assert find_untracked_imports(path.read_text()) == [], path
            pending += cache.list_imported_files(path.read_bytes())


@pytest.mark.parametrize(
    "source",
    [
        "from . import callee",
        "import chordwood.a.b as c",
        "lazy from chordwood.a.b import callee",
        "from chordwood import Graph",
        "if True:\n    from chordwood.a.b import callee",
    ],
)
def test_untracked_import_forms_are_detected(source):
    assert find_untracked_imports(source)


def test_subpackage_init_files_reexport_nothing():
    for path in PACKAGE_DIRECTORY.glob("*/**/__init__.py"):
        if path.parent.name != "cli":
            assert len(ast.parse(path.read_text()).body) == 1, path
