"""Reading and writing files, compared with pandas and NetworkX at their defaults, including threads."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import networkx
import numpy as np
import pandas

import chordwood as cw
from benchmarks.harness import Row, find_data_file, run_process, time_best_call
from chordwood.io.edge_list.writer import SampleRowWriter
from chordwood.io.files.atomic_write import open_atomic_file

# At most four times the run time of pandas.read_csv.
READ_CSV_TARGET = 0.25
FORMAT_BUDGET_SECONDS = 0.3


def generate_edge_frame(edge_count, is_named, is_weighted):
    rng = np.random.default_rng(edge_count)
    endpoints = pandas.DataFrame(
        rng.integers(edge_count // 5, size=(edge_count, 2)), columns=["source", "target"]
    )
    frame = "g" + endpoints.astype(str) if is_named else endpoints
    return frame.assign(weight=rng.lognormal(size=edge_count)) if is_weighted else frame


def compare_calls(description, call, baseline_call, baseline_name, target=None):
    return Row(description, time_best_call(call), time_best_call(baseline_call), baseline_name, target)


def benchmark_edge_list_reading(directory):
    path = directory / "edges.csv"

    def compare_readers(description, target=None):
        calls = partial(cw.read_graph, path), partial(pandas.read_csv, path)
        return compare_calls(description, *calls, "pandas.read_csv", target)

    for is_named in False, True:
        for is_weighted in False, True:
            frame = generate_edge_frame(10**6, is_named, is_weighted)
            frame.to_csv(path, index=False)
            variant = ("named" if is_named else "numbered") + (", weighted" if is_weighted else "")
            yield compare_readers(f"A million-edge CSV into a Graph: {variant}", READ_CSV_TARGET)
    prefix = "A million-edge CSV, named and weighted"
    peak_bytes = (
        run_process([sys.executable, "-c", f"import {reader.partition('.')[0]}; {reader}({str(path)!r})"])[1]
        for reader in ("chordwood.read_graph", "pandas.read_csv")
    )
    yield Row(f"{prefix}: peak memory with imports", *peak_bytes, "pandas.read_csv", unit="B")
    text = frame.to_csv(index=False)
    for variant, content in {
        "padded cells": text.replace(",", ", "),
        "pandas index": frame.to_csv(),
        "a comma in a label": text + '"a,b",g1,1\n',
    }.items():
        path.write_text(content)
        yield compare_readers(f"{prefix}: {variant}")
    generate_edge_frame(10**5, is_named=True, is_weighted=True).to_csv(path, index=False)
    yield compare_readers("A 100,000-edge CSV: named, weighted")


def write_samples(samples, path):
    with open_atomic_file(path) as file:
        SampleRowWriter(file, ",")(samples)


def benchmark_sample_writing(directory):
    workloads = {
        "50,000 trees of a 6×6 lattice": (cw.SpanningTrees(cw.Graph.grid(6, 6)), 50_000),
        "10,000 trees of Les Misérables": (cw.SpanningTrees(networkx.les_miserables_graph()), 10_000),
        "100 chordal graphs on 200 vertices": (cw.ChordalGraphs(200), 100),
    }
    path = directory / "samples.csv"
    for description, (distribution, sample_count) in workloads.items():
        call = partial(write_samples, distribution.sample(sample_count, rng=0), path)
        call()
        baseline_call = partial(pandas.read_csv(path).to_csv, path, index=False)
        yield compare_calls(f"Writing {description} as CSV", call, baseline_call, "DataFrame.to_csv", 1)


def benchmark_graph_formats(directory):
    workloads = {
        "txt": (300, networkx.read_edgelist),
        "csv.gz": (300, None),
        "gr": (300, None),
        "mtx": (300, None),
        "g6": (30, networkx.read_graph6),
        "graphml": (100, networkx.read_graphml),
        "gml": (50, networkx.read_gml),
    }

    def time_function(function, *arguments):
        return time_best_call(partial(function, *arguments), FORMAT_BUDGET_SECONDS)

    for extension, (side, baseline_reader) in workloads.items():
        graph, path = cw.Graph.grid(side, side), directory / f"lattice.{extension}"
        description = f"a {side}×{side} lattice as .{extension}"
        yield Row(f"Writing {description}", time_function(cw.write_graph, graph, path))
        baseline = (time_function(baseline_reader, path), "NetworkX") if baseline_reader else ()
        yield Row(f"Reading {description}", time_function(cw.read_graph, path), *baseline)


def benchmark_table_reading(directory):
    def compare_readers(description, path, baseline_reader, baseline_name):
        calls = partial(cw.read_table, path), partial(baseline_reader, path)
        return compare_calls(description, *calls, baseline_name)

    frame = pandas.DataFrame(np.random.default_rng(0).normal(size=(100_000, 20)).round(5)).add_prefix("x")
    for variant, dialect in ("", {}), (", decimal commas", {"sep": ";", "decimal": ","}):
        frame.to_csv(path := directory / "table.csv", index=False, **dialect)
        read_csv = partial(pandas.read_csv, **dialect)
        yield compare_readers(
            f"A table of 100,000 × 20{variant}", path, read_csv, "pandas.read_csv, explicit dialect"
        )
    frame.head(5000).to_excel(path := directory / "table.xlsx", index=False)
    read_excel = partial(pandas.read_excel, engine="calamine")
    yield compare_readers("A workbook of 5,000 × 20", path, read_excel, "pandas.read_excel")
    if path := find_data_file("stock_returns.csv"):
        yield compare_readers("Stock returns", path, pandas.read_csv, "pandas.read_csv")
    else:
        print("Skipping a row: CHORDWOOD_DATA has no stock_returns.csv.", file=sys.stderr)


def run_benchmarks():
    benchmarks = (
        benchmark_edge_list_reading,
        benchmark_sample_writing,
        benchmark_graph_formats,
        benchmark_table_reading,
    )
    with tempfile.TemporaryDirectory() as directory:
        for run_benchmark in benchmarks:
            yield from run_benchmark(Path(directory))
