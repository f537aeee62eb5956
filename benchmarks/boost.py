"""The Boost.Graph baseline. It requires g++ and Boost's headers (Debian: libboost-graph-dev)."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas


@functools.cache
def build_driver():
    executable = Path(__file__).parents[1] / "build" / "boost_driver"
    executable.parent.mkdir(exist_ok=True)
    source = Path(__file__).with_name("boost_driver.cpp")
    subprocess.run(["g++", "-O3", "-march=native", "-DNDEBUG", "-w", source, "-o", executable], check=True)
    return executable


def select_root(graph):
    """Return the center of a lattice, or else the vertex of highest weighted degree."""
    if graph.shape:
        return int(np.ravel_multi_index([side // 2 for side in graph.shape], graph.shape))
    return int(np.bincount(graph.edges.ravel(), np.repeat(graph.weights, 2)).argmax())


def time_boost_tree(graph, budget_seconds=0.5):
    """Return Boost's mean seconds per tree."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(graph.vertex_count, graph.edge_count, file=file)
        table = pandas.DataFrame(graph.edges).assign(weight=graph.weights)
        table.to_csv(file, sep=" ", header=False, index=False)
        file.flush()
        arguments = file.name, select_root(graph), int(graph.is_weighted), budget_seconds
        return float(subprocess.check_output([build_driver(), *map(str, arguments)]))
