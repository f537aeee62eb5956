"""Time and peak memory of each command as a subprocess: cold cache, warm cache and large inputs."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import networkx
import numpy as np
import pandas
from sklearn.datasets import load_wine

import chordwood as cw
from benchmarks.harness import Row, run_process

BASELINE_CODE = "import numba, scipy.sparse"
# The maximum time with a cold and a warm compilation cache, as multiples of the baseline time.
SMALL_COMMANDS = {
    "sample forests grid:6x6 -n 10": (25, 3),
    "sample trees grid:6x6 -n 10": (25, 3),
    "sample forests miserables.csv -n 10": (25, 3),
    "sample chordal 30 --max-treewidth 3 -n 10": (25, 3),
    "count forests grid:6x6": (60, None),
    "count trees miserables.csv": (60, None),
    "count chordal 30": (60, None),
    "probabilities forests miserables.csv": (60, None),
    "probabilities trees miserables.csv": (60, None),
    "decompose complete:20": (60, None),
    "learn few.csv": (60, None),
    "learn few.csv --structure forest": (60, None),
    "learn few.csv --method mcmc --effort 0.05": (60, None),
}
LARGE_COMMANDS = [
    "sample forests grid:6x6 -n 100000 -o out.csv",
    "sample forests grid:6x6 -n 1000000 -o out.csv",
    "sample trees grid:1000x1000 -o out.csv",
    "sample chordal 10000 --max-treewidth 5 -n 100 -o g{i}.gr -o g{i}.td",
    "count trees grid:40x40",
    "count forests grid:10x10",
    "count chordal 200",
    "probabilities trees grid:300x300 -o out.csv",
    "probabilities forests grid:20x20 -o out.csv --plot out.png",
    "decompose path.csv -o out.td",
    "learn wine.csv -o out.csv --plot out.png --report out.html",
    "learn wide.csv --structure forest -o out.csv",
]


def write_input_files(directory):
    cw.write_graph(networkx.les_miserables_graph(), directory / "miserables.csv")
    cw.write_graph(cw.Graph.grid(10**6), directory / "path.csv")
    wine = load_wine(as_frame=True).data
    wine.to_csv(directory / "wine.csv", index=False)
    wine.iloc[:, :8].to_csv(directory / "few.csv", index=False)
    random_walks = np.random.default_rng(0).normal(size=(500, 500)).cumsum(axis=1).round(4)
    pandas.DataFrame(random_walks).add_prefix("x").to_csv(directory / "wide.csv", index=False)


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        write_input_files(Path(directory))

        def measure_command(command, repeat_count=1, **environment):
            """Return the seconds and peak bytes of the fastest run."""
            arguments = ["-c", command] if command == BASELINE_CODE else ["-m", "chordwood", *command.split()]
            options = {"cwd": directory, "env": os.environ | environment}
            return min(run_process([sys.executable, *arguments], **options) for _ in range(repeat_count))[:2]

        baseline_seconds = measure_command(BASELINE_CODE, 7)[0]

        def create_row(workload, measurement, max_ratio):
            seconds, peak_bytes = measurement
            target, note = max_ratio and 1 / max_ratio, f"{peak_bytes / 1e6:.0f} MB"
            return Row(workload, seconds, baseline_seconds, f"`{BASELINE_CODE}`", target, note=note)

        yield create_row("`--help`", measure_command("--help", 5), 1)
        cache_directory = os.path.join(directory, "cache")
        for command, (max_cold_ratio, max_warm_ratio) in SMALL_COMMANDS.items():
            cold_measurement = measure_command(command, NUMBA_CACHE_DIR=cache_directory)
            yield create_row(f"`{command}`, first use", cold_measurement, max_cold_ratio)
            warm_measurement = measure_command(
                command, 4 if max_warm_ratio else 1, NUMBA_CACHE_DIR=cache_directory
            )
            yield create_row(f"`{command}`", warm_measurement, max_warm_ratio)
            shutil.rmtree(cache_directory, ignore_errors=True)
        for command in LARGE_COMMANDS:
            # The first run may compile a kernel that the default cache lacks.
            seconds, peak_bytes = measure_command(command, 2)
            yield Row(f"`{command}`", seconds, note=f"{peak_bytes / 1e6:.0f} MB")
