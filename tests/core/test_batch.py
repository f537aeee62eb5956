"""Seeds, workers, pickling, progress and Ctrl-C."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import networkx
import numpy as np
import pytest

import chordwood as cw
from chordwood.core.streams import advance_xoshiro

DISTRIBUTION_CLASSES = cw.SpanningTrees, cw.SpanningForests
CASES = [
    (distribution_class, method)
    for distribution_class in DISTRIBUTION_CLASSES
    for method in ("auto", *distribution_class.methods)
]
GRAPH = cw.Graph.complete(5).with_weights(np.linspace(0.5, 2, 10))


def are_samples_equal(left, right):
    stats_are_equal = all(
        np.array_equal(left.stats[name], right.stats[name]) for name in left.stats | right.stats
    )
    return np.array_equal(left.edge_list(), right.edge_list()) and stats_are_equal


def test_next_xoshiro_matches_reference_vector():
    state, words = tuple(np.array([1, 2, 3, 4], np.uint64)), []
    for _ in range(3):
        word, state = advance_xoshiro(state)
        words.append(word)
    assert words == [41943041, 58720359, 3588806011781223]


@pytest.mark.parametrize(("distribution_class", "method"), CASES)
def test_sample_is_independent_of_workers_and_batch_size(distribution_class, method):
    size, distribution = 300 if "cftp" in method or method == "add-drop" else 6000, distribution_class(GRAPH)
    expected = distribution.sample(size, method=method, rng=1, workers=1)
    assert not are_samples_equal(expected, distribution.sample(size, method=method, rng=2))
    assert are_samples_equal(expected, distribution.sample(size, method=method, rng=1, workers=3))
    assert are_samples_equal(expected, distribution.sample(size, method=method, rng=1, workers=-1))
    with ThreadPoolExecutor(2) as pool:
        restored = pickle.loads(pickle.dumps(distribution))
        assert are_samples_equal(
            expected, restored.sample(size, method=method, rng=np.random.default_rng(1), workers=pool)
        )
    batches = list(distribution.batches(size, batch_size=size // 2 + 1, method=method, rng=1))
    assert are_samples_equal(expected[: size // 2 + 1], batches[0])
    assert are_samples_equal(expected[size // 2 + 1 :], batches[1])
    if method != "auto":
        assert are_samples_equal(expected[:3], distribution.sample(3, method=method, rng=1))


@pytest.mark.parametrize("distribution_class", DISTRIBUTION_CLASSES)
def test_auto_selection_is_independent_of_earlier_calls(distribution_class):
    fresh, used = (distribution_class(networkx.karate_club_graph()) for _ in range(2))
    used.edge_probabilities(), used.sample(5000, rng=3), used.count()
    for size in 1, 20, 300:
        assert are_samples_equal(fresh.sample(size, rng=0), used.sample(size, rng=0))


def test_sample_is_independent_of_hash_seed():
    code = (
        "import chordwood as cw, networkx;"
        "print(cw.SpanningForests(networkx.florentine_families_graph()).sample(9, rng=0).edge_list())"
    )
    left, right = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert left == right


def test_sample_with_one_worker_starts_no_thread(monkeypatch):
    monkeypatch.delattr(threading.Thread, "start")
    assert len(cw.SpanningForests(GRAPH).sample(2000, method="add-drop", workers=1)) == 2000


def test_progress_writes_to_stderr(capsys):
    cw.SpanningTrees(GRAPH).sample(10, progress=True)
    output = capsys.readouterr()
    assert (output.out, "100%" in output.err) == ("", True)


# A kernel that ignores SIGINT would ignore the default SIGALRM timeout too.
@pytest.mark.timeout(300, method="thread")
@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize(
    "run_forever",
    [
        lambda: cw.SpanningForests(GRAPH).mcmc(1, thin=10**15),
        lambda: cw.SpanningForests(GRAPH).mcmc(1, thin=10**15, move="swap"),
        lambda: cw.SpanningForests(cw.Graph.grid(25, 25)).edge_probabilities(sweeps=10**12, workers=2),
    ],
)
def test_sigint_interrupts_kernel(run_forever):
    for move in "swap", "add-drop":
        cw.SpanningForests(GRAPH).mcmc(1, move=move)
    cw.SpanningForests(cw.Graph.grid(25, 25)).edge_probabilities(sweeps=1)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT))
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            run_forever()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous_handler)
    for thread in threading.enumerate():
        if thread.name.startswith("chordwood"):
            thread.join(60)
            assert not thread.is_alive()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": -1}, "size"),
        ({"size": 2.0}, "size"),
        ({"method": "Wilson"}, "'wilson'"),
        ({"workers": 0}, "workers"),
        ({"rng": -1}, "rng"),
        ({"rng": "seed"}, "rng"),
        ({"method": "add-drop", "exact": True}, "not exact"),
    ],
)
def test_sample_rejects_invalid_arguments(options, message):
    with pytest.raises(cw.InputError, match=message):
        cw.SpanningTrees(GRAPH).sample(**options)


def test_sample_rejects_oversized_result():
    with pytest.raises(cw.LimitError, match="batches"):
        cw.SpanningTrees(GRAPH).sample(10**12)
