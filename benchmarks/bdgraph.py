"""The BDgraph baseline. It requires R and that package (Debian: r-cran-bdgraph and libopenblas0)."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas


def run_driver(*arguments):
    command = ["Rscript", Path(__file__).with_name("bdgraph_driver.R"), *map(str, arguments)]
    output = subprocess.check_output(command, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    return np.loadtxt(output.splitlines(), delimiter=",")


def simulate_table(graph_type, variable_count, row_count, data_type):
    """Return a table from `bdgraph.sim`, and the adjacency matrix of its graph."""
    rows = run_driver("simulate", graph_type, variable_count, row_count, data_type)
    return rows[variable_count:], rows[:variable_count] > 0


def run_bdgraph(table, method, iteration_count, seed):
    """Return the probability of each pair u < v, and the CPU seconds. `method` may also be `gcgm`."""
    with tempfile.NamedTemporaryFile("w") as file:
        pandas.DataFrame(table).to_csv(file.name, header=False, index=False, na_rep="NA")
        rows = run_driver("fit", file.name, method, iteration_count, seed)
    return rows[1:][np.triu_indices(rows.shape[1], 1)], rows[0, 0]
