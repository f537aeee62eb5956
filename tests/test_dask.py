"""Sampling and learning in other processes: a two-worker Dask cluster on loopback, and a process pool."""

import multiprocessing
import os
import signal
from concurrent.futures import Executor, ProcessPoolExecutor

import networkx as nx
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import load_wine

import chordwood as cw
from chordwood.core import batch

DISTRIBUTIONS = {
    "trees": lambda: cw.SpanningTrees(nx.les_miserables_graph()),
    "forests": lambda: cw.SpanningForests(nx.les_miserables_graph()),
    "chordal": lambda: cw.ChordalGraphs(30, max_treewidth=3),
}
WINE = load_wine(as_frame=True).data


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def process_pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


class CountingExecutor(Executor):
    """Counts submitted tasks. With `pid_path`, the second task kills its worker once and records the PID."""

    def __init__(self, executor, pid_path=None):
        self.executor, self.pid_path, self.task_count = executor, pid_path, 0

    def submit(self, function, *args):
        self.task_count += 1
        pid_path = self.pid_path
        if not pid_path or self.task_count != 2:
            return self.executor.submit(function, *args)

        def run_and_kill_worker(*args):
            result = function(*args)
            if not pid_path.exists():
                pid_path.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return self.executor.submit(run_and_kill_worker, *args)


def assert_samples_equal(actual, expected):
    assert (actual.method, actual.guarantee) == (expected.method, expected.guarantee)
    np.testing.assert_equal(dict(actual.stats), dict(expected.stats))
    np.testing.assert_equal(actual.edge_counts, expected.edge_counts)
    np.testing.assert_equal(actual.edge_list(), expected.edge_list())


def assert_learn_matches_local(executor, table, structure, method, model="gaussian"):
    expected, actual = (
        cw.learn(table, structure=structure, model=model, method=method, effort=0.2, rng=3, workers=workers)
        for workers in (1, executor)
    )
    assert actual.method == method
    assert actual.to_frame().equals(expected.to_frame())
    assert (actual.verdict, actual.best_graph) == (expected.verdict, expected.best_graph)
    assert_samples_equal(actual.samples, expected.samples)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_sample_on_dask_matches_local_and_uses_few_tasks(client, name):
    distribution, executor = DISTRIBUTIONS[name](), CountingExecutor(client.get_executor())
    expected = distribution.sample(3000, rng=1, workers=1)
    assert_samples_equal(distribution.sample(3000, rng=1, workers=executor), expected)
    # Each task serializes the graph and its tables.
    assert 2 <= executor.task_count <= 10


def test_sample_on_dask_survives_killed_worker(client, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "_REMOTE_CHUNK_NS", 1)
    trees, executor = DISTRIBUTIONS["trees"](), CountingExecutor(client.get_executor(), tmp_path / "pid")
    assert_samples_equal(trees.sample(20_000, rng=2, workers=executor), trees.sample(20_000, rng=2))
    assert int(executor.pid_path.read_text()) not in client.run(os.getpid).values()
    assert 10 < executor.task_count <= 64


@pytest.mark.filterwarnings("ignore::chordwood.ChordwoodWarning")
@pytest.mark.parametrize("structure", ["general", "decomposable", "forest", "tree"])
def test_learn_mcmc_on_dask_matches_local(client, structure):
    executor = CountingExecutor(client.get_executor())
    assert_learn_matches_local(executor, WINE, structure, "mcmc")
    assert executor.task_count >= 4


@pytest.mark.parametrize("structure", ["general", "decomposable", "forest"])
def test_learn_with_latent_values_on_dask_matches_local(client, structure):
    table = WINE.iloc[:60, :3].assign(color=["red", "green", "blue", None] * 15)
    assert_learn_matches_local(client.get_executor(), table, structure, "mcmc", "copula")


@pytest.mark.filterwarnings("ignore::chordwood.ChordwoodWarning")
def test_parallel_tempering_on_dask_survives_killed_worker(client, tmp_path):
    executor = CountingExecutor(client.get_executor(), tmp_path / "pid")
    assert_learn_matches_local(executor, WINE, "decomposable", "mcmc")
    assert executor.pid_path.exists()
    assert executor.task_count >= 4


@pytest.mark.parametrize("structure", ["decomposable", "forest", "tree"])
def test_learn_exact_accepts_executor(client, structure):
    assert_learn_matches_local(client.get_executor(), WINE.iloc[:, :7], structure, "exact")


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_sample_on_process_pool_matches_local(process_pool, name):
    distribution, executor = DISTRIBUTIONS[name](), CountingExecutor(process_pool)
    expected = distribution.sample(3000, rng=1, workers=1)
    assert_samples_equal(distribution.sample(3000, rng=1, workers=executor), expected)
    assert executor.task_count >= 2


@pytest.mark.filterwarnings("ignore::chordwood.ChordwoodWarning")
@pytest.mark.parametrize("structure", ["decomposable", "forest"])
def test_learn_mcmc_on_process_pool_matches_local(process_pool, structure):
    executor = CountingExecutor(process_pool)
    assert_learn_matches_local(executor, WINE.iloc[:, :7], structure, "mcmc")
    assert executor.task_count >= 4
