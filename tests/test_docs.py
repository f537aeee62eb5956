"""The examples in the README and the manual run and print what they show, and the stated limits are real."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

from chordwood.chordal import limits as chordal_limits
from chordwood.io.formats import graph6
from chordwood.io.tabular import delimited, workbooks
from chordwood.learning.data import preparation
from chordwood.learning.inference import selection
from chordwood.plotting import renderers
from chordwood.plotting.layout import placement
from chordwood.spanning.forests.frontier import decision_diagram
from chordwood.utils import limits

ROOT = Path(__file__).parents[1]
# A text block directly after a code block is its expected standard output.
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if EXAMPLE.search(page.read_text())
]


def list_chordwood_commands(block):
    """Return the shell lines that run Chordwood. Validation covers those that install it or call make."""
    lines = block.replace("\\\n", " ").splitlines()
    return [line for line in lines if re.search(r"(^|\| *)chordwood ", line)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_documented_output(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    variables = {"__name__": "example"}
    for language, code, expected_output in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), variables)
            pyplot.close("all")
            output = capsys.readouterr().out
            assert not expected_output or output == expected_output
            continue
        for command in list_chordwood_commands(code):
            process = subprocess.run(
                ["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True
            )
            assert process.returncode == 0, f"{command}\n{process.stderr}"


def test_demo_prints_samples_and_network(capsys):
    runpy.run_path(str(ROOT / "examples" / "first_run.py"))
    output = capsys.readouterr().out
    assert "<Samples: 1,000 on 77 vertices" in output
    assert "flavanoids" in output


@pytest.mark.parametrize(
    ("subject", "limit"),
    [
        ("Vertices", limits.MAX_VERTICES),
        ("Edges", limits.MAX_EDGES),
        ("Forests: `count`", decision_diagram.MAX_STATES),
        ("`split`", chordal_limits.MAX_SPLIT_VERTICES),
        ("`mcmc`", chordal_limits.MAX_CHAIN_VERTICES),
        ("Variables", preparation.MAX_VARIABLES),
        ("Levels of a variable", preparation.MAX_LEVELS),
        ("Levels of a nominal", preparation.MAX_NOMINAL_LEVELS),
        ("Latent columns", preparation.MAX_LATENT_COLUMNS),
        ("Exact", selection.MAX_AUTO_EXACT_VARIABLES),
        ("Exact", selection.MAX_EXACT_VARIABLES),
        ("Markov chains", selection.MAX_TEMPERED_VARIABLES),
        ("Columns", delimited.MAX_COLUMNS),
        ("Used range", workbooks.MAX_CELLS),
        ("graph6", graph6.MAX_VERTICES),
        ("Two-dimensional", renderers.MAX_LATTICE_VERTICES),
        ("Other graphs", placement.MAX_VERTICES),
        ("Labels", placement.MAX_LABELS),
    ],
)
def test_limits_page_matches_constant(subject, limit):
    row = rf"^\| {re.escape(subject)}.*(?<![\d,]){limit:,}(?!,?\d)"
    assert re.search(row, (ROOT / "docs" / "limits.md").read_text(), re.MULTILINE)


@pytest.mark.parametrize(
    "name", ["COUNT_LIMIT", "COUNT_BY_EDGES_LIMIT", "RECURSIVE_LIMIT", "FIXED_EDGES_LIMIT"]
)
def test_limits_page_matches_chordal_table(name):
    vertex_counts = getattr(chordal_limits, name).max_vertex_counts
    cells = [f"{count:,} ({treewidth or 'any'})" for treewidth, count in vertex_counts.items()]
    assert f"| {', '.join(cells)} |" in (ROOT / "docs" / "limits.md").read_text()
