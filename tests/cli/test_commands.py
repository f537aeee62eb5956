import io
import math
import os
import re
from pathlib import Path

import flint
import networkx
import numpy as np
import pandas
import pytest
from distributed import LocalCluster
from sklearn.datasets import load_wine

import chordwood as cw
from chordwood.core import distribution as distribution_module

EDGES_CSV = "source,target,weight\na,b,2\nb,c,0.5\nc,a,1\nc,d,3\n"
GRAPH = cw.Graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")], [2, 0.5, 1, 3])
WINE = load_wine(as_frame=True).frame.iloc[:, [0, 5, 6, 9, 12, 13]]
MODEL_OPTIONS = "--structure decomposable --model gaussian"
MODEL_ARGUMENTS = frozendict(structure="decomposable", model="gaussian")
PAIR_COLUMNS = ["source", "target", "probability", "stderr"]


def list_sample_rows(samples):
    return [
        [index, *(graph.vertices[vertex] for vertex in edge)]
        for index, graph in enumerate(samples)
        for edge in graph.edges
    ]


@pytest.mark.parametrize(
    ("command", "create_distribution", "arguments"),
    [
        ("forests -", lambda: cw.SpanningForests(GRAPH), {}),
        ("forests grid:3x4 --exact", lambda: cw.SpanningForests(cw.Graph.grid(3, 4)), {"exact": True}),
        (
            "forests torus:3x3 --edge-weight 4",
            lambda: cw.SpanningForests(cw.Graph.grid(3, 3, weight=4, periodic=True)),
            {},
        ),
        ("trees - --unweighted --workers 2", lambda: cw.SpanningTrees(GRAPH, weight=None), {}),
        ("trees - --workers -1", lambda: cw.SpanningTrees(GRAPH), {}),
        (
            "trees complete:6 --method wilson",
            lambda: cw.SpanningTrees(cw.Graph.complete(6)),
            {"method": "wilson"},
        ),
        (
            "chordal 9 --max-treewidth 2 --edges 11",
            lambda: cw.ChordalGraphs(9, max_treewidth=2, edges=11),
            {},
        ),
        (
            "chordal 7 --edge-weight 0.5 --allow-disconnected",
            lambda: cw.ChordalGraphs(7, edge_weight=0.5, connected=False),
            {},
        ),
    ],
)
def test_sample_matches_library_for_same_seed(run_cli, monkeypatch, command, create_distribution, arguments):
    monkeypatch.setattr(distribution_module, "_WORDS_PER_BATCH", 64)
    result = run_cli(f"sample {command} -n 50 --seed 5", EDGES_CSV)
    expected = create_distribution().sample(50, rng=5, **arguments)
    assert result.stdout.startswith("sample,source,target\n")
    assert result.frame.dropna().to_numpy().tolist() == list_sample_rows(expected)
    assert result.stderr.endswith(
        f"samples: 50, method: {expected.method}, guarantee: {expected.guarantee}, seed: 5\n"
    )


@pytest.mark.parametrize(
    ("subcommand", "distribution_class"),
    [("forests", cw.SpanningForests), ("trees", cw.SpanningTrees), ("chordal", cw.ChordalGraphs)],
)
def test_sample_help_lists_every_method(run_cli, subcommand, distribution_class):
    choices = re.search(r"--method <(\S+)>", run_cli(f"sample {subcommand} --help").stdout)[1]
    assert set(choices.split("|")) == {"auto", *distribution_class.methods}


def test_sample_reports_weakest_guarantee_of_all_batches(run_cli, monkeypatch):
    def generate_batches(trees, *_, **__):
        return (trees.sample(2, method=method, rng=0) for method in ("wilson", "add-drop", "wilson"))

    monkeypatch.setattr(cw.SpanningTrees, "batches", generate_batches)
    stderr = run_cli("sample trees grid:3x3 -n 6 --seed 1").stderr
    assert stderr == "seed: 1\nsamples: 6, method: wilson+add-drop, guarantee: certified, seed: 1\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="requires /dev/full")
@pytest.mark.parametrize("outputs", ["-o /dev/full -o all.csv", "-o all.csv -o /dev/full"])
def test_disk_full_error_names_failing_output(run_cli, outputs):
    result = run_cli(f"sample trees grid:9x9 -n 200 {outputs}")
    assert (result.exit_status, result.stderr) == (
        1,
        "chordwood: error: /dev/full: No space left on device\n",
    )
    assert os.listdir() == []


def test_printed_seed_reproduces_run(run_cli):
    result, independent_result = (run_cli("sample trees grid:5x5") for _ in range(2))
    seed = re.search(r"seed: (\d+)", result.stderr)[1]
    assert run_cli(f"sample trees grid:5x5 --seed {seed}") == result != independent_result


def test_sample_without_edges_writes_one_row(run_cli):
    result = run_cli("sample forests complete:2 -n 40 --seed 0")
    edge_counts = cw.SpanningForests(cw.Graph.complete(2)).sample(40, rng=0).edge_counts
    assert 0 < edge_counts.sum() < 40
    expected_rows = [f"{index},0,1" if count else f"{index},," for index, count in enumerate(edge_counts)]
    assert result.stdout.splitlines()[1:] == expected_rows
    assert run_cli("sample forests complete:2 -n 0").stdout == "sample,source,target\n"


def test_sample_writes_same_samples_to_every_output(run_cli):
    command = "sample chordal 10 --max-treewidth 3 -n 3 --seed 1"
    assert run_cli(command + " -o g{i}.gr -o g{i:03}.td -o all.g6 -o all.csv --plot p{i}.svg").stdout == ""
    samples = cw.ChordalGraphs(10, max_treewidth=3).sample(3, rng=1)
    for index, (sample, graph6_graph) in enumerate(zip(samples, networkx.read_graph6("all.g6"), strict=True)):
        edges = sorted(sample.edges.tolist())
        for path in f"g{index}.gr", f"g00{index}.td":
            assert sorted(cw.read_graph(path).edges.tolist()) == edges
        assert sorted(map(sorted, graph6_graph.edges)) == edges
        assert "<svg" in Path(f"p{index}.svg").read_text()
    assert Path("all.csv").read_text() == run_cli(command).stdout


def test_per_sample_file_lists_edges_and_isolated_vertices(run_cli):
    run_cli("sample forests - -n 20 --seed 0 -o f{i}.csv", EDGES_CSV)
    for index, sample in enumerate(cw.SpanningForests(GRAPH).sample(20, rng=0)):
        frame = pandas.read_csv(f"f{index}.csv")
        assert frame.dropna().to_numpy().tolist() == [row[1:] for row in list_sample_rows([sample])]
        assert frame["source"][frame["target"].isna()].tolist() == list(
            networkx.isolates(sample.to_networkx())
        )


def test_sample_escapes_spreadsheet_formulas_in_labels(run_cli):
    assert run_cli("sample trees -", "source,target\n=a(),@b\n").stdout.splitlines()[1] == "0,'=a(),'@b"


def test_sample_on_dask_scheduler_matches_local(run_cli):
    command = "sample chordal 12 -n 30 --seed 3"
    with LocalCluster(
        n_workers=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        remote_result = run_cli(f"{command} --scheduler {cluster.scheduler_address}")
        assert cluster.workers[0].state.executed_count > 0
    assert remote_result[:2] == run_cli(command)[:2]


@pytest.mark.filterwarnings("ignore::chordwood.ConvergenceWarning")
@pytest.mark.parametrize(
    "command",
    ["sample trees grid:3x3", "learn - --structure forest --model gaussian --method mcmc --effort 0.01"],
)
def test_progress_option_adds_bar_to_stderr_only(run_cli, command):
    default, enabled, disabled = (
        run_cli(f"{command} --seed 1 {option}", WINE.to_csv(index=False))
        for option in ("", "--progress", "--no-progress")
    )
    assert "100%" in enabled.stderr
    assert "100%" not in disabled.stderr
    assert disabled == default
    assert enabled[:2] == (0, default.stdout)


@pytest.mark.parametrize(
    ("command", "expected_count"),
    [
        ("forests complete:5", 291),
        ("trees grid:3x3", 192),
        ("trees -", 3),
        ("chordal 5", 541),
        ("chordal 5 --allow-disconnected", 822),
        ("chordal 6 --max-treewidth 1", 6**4),
        ("chordal 4 --edges 4", 12),
        ("chordal 4 --edges 40", 0),
    ],
)
def test_count_prints_exact_integer(run_cli, command, expected_count):
    assert run_cli(f"count {command}", EDGES_CSV) == (0, f"{expected_count}\n", "guarantee: exact\n")


def test_count_prints_beyond_int_max_str_digits(run_cli):
    assert run_cli("count trees complete:1500").stdout == f"{flint.fmpz(1500) ** 1498}\n"


def test_count_log_prints_log_partition(run_cli):
    assert float(run_cli("count trees - --log", EDGES_CSV).stdout) == pytest.approx(
        math.log(3 * (1 + 0.5 + 2))
    )


@pytest.mark.parametrize(("separator", "expected_weight"), [(",", 1.5 * 2.25), (".", 1500 * 2250)])
def test_decimal_option_resolves_ambiguous_weights(run_cli, separator, expected_weight):
    result = run_cli(
        f"count trees - --log --decimal {separator}", "source\ttarget\tweight\na\tb\t1,500\nb\tc\t2,250\n"
    )
    assert float(result.stdout) == pytest.approx(math.log(expected_weight))


@pytest.mark.parametrize(
    ("option", "expected_sources"), [("--header", ["a"]), ("--no-header", ["source", "a"])]
)
def test_header_option_controls_first_row(run_cli, option, expected_sources):
    frame = run_cli(f"probabilities trees - --per-component {option}", "source,target\na,b\n").frame
    assert frame["source"].tolist() == expected_sources


def test_probabilities_writes_table_graph_and_plot(run_cli):
    frame = run_cli("probabilities trees - -o - -o p.graphml --plot p.png", EDGES_CSV).frame
    assert list(frame) == PAIR_COLUMNS
    assert frame.to_dict("list") == {
        "source": list("abcc"),
        "target": list("bcad"),
        "probability": pytest.approx([6 / 7, 3 / 7, 5 / 7, 1]),
        "stderr": [0] * 4,
    }
    assert sorted(cw.read_graph("p.graphml").weights) == pytest.approx(sorted(frame["probability"]))
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_probabilities_forests_matches_library(run_cli):
    frame = run_cli("probabilities forests - --seed 1", EDGES_CSV).frame
    assert frame["probability"].tolist() == pytest.approx(
        cw.SpanningForests(GRAPH).edge_probabilities(rng=1).value
    )


def test_decompose_writes_cliques_and_plot(run_cli):
    result = run_cli("decompose - -o - --plot tree.pdf", EDGES_CSV)
    assert result.frame.groupby("clique")["vertex"].sum().tolist() == ["abc", "cd"]
    assert "treewidth: 2" in result.stderr
    assert Path("tree.pdf").read_bytes().startswith(b"%PDF")
    assert run_cli("decompose - --format td", "2 3\n2 1\n1 3\n").stdout == "s td 1 3 3\nb 1 2 3 1\n"


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--exclude target", {"exclude": ["target"]}),
        (
            "--structure tree --exclude target,alcohol",
            {"structure": "tree", "exclude": ["target", "alcohol"]},
        ),
        (
            "--adjust-for target --edge-prior 0.2 --prior-strength 5 --max-treewidth 2 "
            "--required alcohol,flavanoids --forbidden alcohol,proline --method exact",
            {
                "adjust_for": ["target"],
                "edge_prior": 0.2,
                "prior_strength": 5,
                "max_treewidth": 2,
                "required": [("alcohol", "flavanoids")],
                "forbidden": [("alcohol", "proline")],
            },
        ),
    ],
)
def test_learn_matches_library(run_cli, options, arguments):
    result = run_cli(f"learn - --seed 2 {MODEL_OPTIONS} {options}", WINE.to_csv(index=False))
    posterior = cw.learn(WINE, rng=2, **MODEL_ARGUMENTS | arguments)
    pandas.testing.assert_frame_equal(result.frame, posterior.to_frame()[PAIR_COLUMNS], check_dtype=False)
    assert f"guarantee: {posterior.guarantee}, seed: 2" in result.stderr


@pytest.mark.filterwarnings("ignore::chordwood.ChordwoodWarning")
def test_learn_effort_option_sets_mcmc_budget(run_cli):
    # With few rows the posterior is diffuse, so the minimum budget does not reach the target standard error.
    table = WINE.drop(columns="target").head(8)
    command = "learn - --structure forest --model gaussian --method mcmc --seed 2"
    low_effort, default_effort = (
        run_cli(f"{command} {option}", table.to_csv(index=False)).frame for option in ("--effort 1e-6", "")
    )
    posterior = cw.learn(table, structure="forest", model="gaussian", method="mcmc", effort=1e-6, rng=2)
    pandas.testing.assert_frame_equal(low_effort, posterior.to_frame()[PAIR_COLUMNS], check_dtype=False)
    assert low_effort["stderr"].max() > default_effort["stderr"].max()


def test_learn_writes_every_output_file(run_cli):
    WINE.assign(remark=["7", "8", "late"] * 59 + ["9"]).to_excel("wine.xlsx", sheet_name="Data", index=False)
    outputs = "-o pairs.tsv -o net.gml --plot net.png --heatmap map.svg --report report.html"
    result = run_cli(
        f"learn wine.xlsx {MODEL_OPTIONS} --sheet Data --exclude remark --partial-correlations {outputs}"
    )
    assert result[:2] == (0, "")
    pairs = pandas.read_csv("pairs.tsv", sep="\t")
    assert "partial_correlation" in pairs
    assert cw.read_graph("net.gml").edge_count == (pairs["probability"] >= 0.5).sum()
    assert "flavanoids" in Path("report.html").read_text()
    assert len(os.listdir()) == 6


def test_learn_requires_covariance_option_for_correlation_matrix(run_cli):
    command, matrix_csv = f"learn - {MODEL_OPTIONS}", WINE.corr().to_csv()
    assert "--covariance ROWS" in run_cli(command, matrix_csv).stderr
    frame = run_cli(f"{command} --covariance {len(WINE)} --exclude target", matrix_csv).frame
    expected = cw.learn(WINE, exclude=["target"], **MODEL_ARGUMENTS).to_frame()
    assert np.allclose(frame["probability"], expected["probability"])


def test_warning_is_printed_once_on_one_line(run_cli):
    table = WINE.mask(np.eye(*WINE.shape, dtype=bool))
    stderr = run_cli(f"learn - {MODEL_OPTIONS} --missing drop", table.to_csv(index=False)).stderr
    assert re.match("chordwood: warning: .*6 of 178 rows", stderr)
    assert stderr.count("6 of 178 rows") == 1


@pytest.mark.parametrize(
    ("command", "stdin", "fragments"),
    [
        (
            f"sample trees grid:9x9 -n {10**12}",
            "",
            ["sample  edges", "     0     80  ", "The first 20 of 1,000,"],
        ),
        (
            "probabilities trees -",
            EDGES_CSV.replace("d", "\x1b[2J"),
            ["c       \\x1b[2J       1.0000  0.0000"],
        ),
        ("probabilities trees -", EDGES_CSV.replace("d", "[red]:smile:[/b]"), ["[red]:smile:[/b]"]),
        ("probabilities trees -", EDGES_CSV.replace("d", "long label " * 20), ["…       1.0000  0.0000"]),
        ("decompose -", EDGES_CSV, ["     1       0     2  c, d"]),
        (f"learn - {MODEL_OPTIONS}", WINE.to_csv(), ["Exact", "probability", "total_phenols - flavanoids"]),
    ],
    ids=["sample", "control characters", "markup", "long label", "decompose", "learn"],
)
def test_terminal_output_is_short_aligned_table(run_cli, command, stdin, fragments):
    stdout = run_cli(command, stdin, is_terminal=True).stdout
    assert [fragment for fragment in fragments if fragment not in stdout] == []
    assert len(stdout.splitlines()) < 40


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("sample forests missing.csv", "missing.csv.*No such file"),
        ("sample forests grid:6y6", "grid:6y6.*grid:6x6"),
        ("sample forests grid:3x3 -n -1", "'-n'"),
        ("sample forests grid:3x3 --seed -1", "'--seed'"),
        ("sample forests grid:3x3 --method magic", "--method.*'add-drop'"),
        ("sample forests grid:3x3 --edge-weight nan", "--edge-weight.*nan"),
        ("sample forests grid:3x3 --per-component", "--per-component.*trees"),
        ("sample forests grid:3x3 --workers 0", "--workers.*not 0"),
        ("sample forests grid:3x3 --workers -2", "--workers.*not -2"),
        ("sample forests grid:3x3 --workers 2 --scheduler tcp://127.0.0.1:0", "not both"),
        ("sample forests grid:3x3 --frobnicate", "No such option"),
        ("sample forests edges1.csv --decimal x", "--decimal"),
        ("sample trees disconnected.csv -o out.csv", "--per-component"),
        ("sample trees grid:3x3 -n 2 -o out.gml", r"g\{i\}.gml"),
        ("sample trees grid:3x3 -o results/", "results/.*directory"),
        ("sample chordal 3 --max-treewidth 0", "--allow-disconnected"),
        ("sample trees grid:3x3 -o out.docx", "docx.*graphml"),
        ("sample trees grid:3x3 -o missing/out.csv", "missing/out.csv.*directory"),
        ("sample trees grid:3x3 -n 2 -o d{i}/out.csv", "d0/out.csv.*directory"),
        ("sample trees grid:3x3 -o a.csv -o ./a.csv", "duplicate output path a.csv"),
        ("sample trees grid:3x3 -n 2 -o a{i}.csv -o a1.csv", "duplicate output path a1.csv"),
        ("sample trees grid:3x3 -o a.csv --plot a.bmp", "png.*a.bmp"),
        ("sample trees grid:3x3 -o a.csv --format gr", "--format.*standard output"),
        ("sample trees edges1.csv -o ./edges1.csv", "is the input"),
        ("sample trees edges1.csv -o hardlink.csv", "is the input"),
        ("sample trees edges1.csv -o symlink.csv", "is the input"),
        ("decompose symlink.csv -o hardlink.csv", "is the input"),
        ("sample trees edges1.csv -n 2 -o edges{i}.csv", "is the input"),
        ("sample chordal 5 --max-treewidth 1 --edges 9", "4 to 4"),
        ("sample chordal five", "VERTICES"),
        ("probabilities trees grid:3x3 -o p.td", r"\.td.*probabilities"),
        ("probabilities trees grid:3x3 -o p{i}.csv", "sample index"),
        ("decompose grid:2x2 -o out.td", "chordless cycle"),
        ("learn edges1.csv --report out.pdf", "html.*out.pdf"),
        ("learn edges1.csv --threshold 2", "--threshold.*2"),
        ("learn edges1.csv --required weight", "--required.*'weight'"),
        ("learn edges1.csv --text color", "'color'"),
        ("learn edges1.csv --sheet 2", "workbook"),
        ("learn edges1.csv --structure cycle", "--structure.*'forest'"),
        ("learn edges1.csv --variable-types weight", "--variable-types.*'weight'"),
        ("learn edges1.csv --variable-types weight=big", "--variable-types.*'big'"),
        ("learn edges1.csv --effort 0", "effort.*0"),
        # Limits.
        ("sample trees complete:1000000", "100,000,000 edges"),
        ("count trees grid:100000x100000", "50,000,000 vertices"),
        ("decompose huge.gr", "50,000,000 vertices"),
        ("sample chordal 1000000000000", "50,000,000 vertices"),
        ("sample chordal 60000 --max-treewidth 1 -o out.g6", "graph6.*60,000"),
        ("sample trees grid:2x2 -n 1000001 -o g{i}.gr", "1,000,000 files"),
        ("count chordal 100000", "100,?000"),
        ("count forests grid:60x60", "--log"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_no_file(run_cli, command, pattern):
    input_files = {"edges1.csv": EDGES_CSV, "disconnected.csv": "a,b\nc,d\n", "huge.gr": f"p tw {10**12} 0\n"}
    for name, text in input_files.items():
        Path(name).write_text(text)
    os.link("edges1.csv", "hardlink.csv")
    os.symlink("edges1.csv", "symlink.csv")
    input_files |= {"hardlink.csv": EDGES_CSV, "symlink.csv": EDGES_CSV}
    exit_status, stdout, stderr = run_cli(command)
    assert (exit_status, stdout, stderr.count("\n")) == (2, "", 1)
    assert re.search(pattern, stderr), stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == input_files


def test_learn_passes_variable_types_and_missing(run_cli):
    table = WINE.iloc[::4, :2].assign(size=["S", "M", "L,XL", None, "M"] * 9)
    command = 'learn - --seed 2 --variable-types size=S,M,"L,XL"'
    result = run_cli(command, table.to_csv(index=False))
    expected = cw.learn(table, variable_types={"size": ["S", "M", "L,XL"]}, rng=2).to_frame()
    assert pandas.read_csv(io.StringIO(result.stdout)).probability.tolist() == pytest.approx(
        expected.probability.tolist()
    )
    assert "Ordinal: 'size'" in result.stderr
    assert "Dropped 9 of 45 rows" in run_cli(f"{command} --missing drop", table.to_csv(index=False)).stderr
