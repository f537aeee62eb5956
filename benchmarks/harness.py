"""Time and memory measurement.

A suite is a module in this package with a generator `run_benchmarks()` that yields one `Row` per comparison.
"""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Row:
    """A measurement of Chordwood beside a reference from the same run. Smaller is better for both.

    The target is met if `reference / value >= target`. For an absolute limit, the reference is the limit.
    """

    workload: str
    value: float
    reference: float | None = None
    reference_name: str = ""
    target: float | None = None
    unit: str = "s"
    note: str = ""

    @property
    def ratio(self):
        return None if self.reference is None else self.reference / self.value

    @property
    def margin(self):
        """The ratio relative to the target. Below 1, the target is missed."""
        return None if self.target is None else self.ratio / self.target


def time_call(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def time_best_call(function, budget_seconds=1.0, repeats=7):
    """Return the minimum time of several calls, after one untimed call that may compile."""
    function()
    times = [time_call(function)]
    while sum(times) < budget_seconds and len(times) < repeats:
        times.append(time_call(function))
    return min(times)


def run_process(command, **options):
    """Run a command, and return its elapsed seconds, its peak memory in bytes and its output."""
    # A child's peak memory starts at its parent's size, so a small launcher process starts it.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True); elapsed = time.perf_counter() - start;"
        "print(elapsed, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    process = subprocess.run(
        [sys.executable, "-c", launcher, *map(str, command)], capture_output=True, text=True, **options
    )
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{process.stderr}")
    elapsed, peak = process.stderr.split()[-2:]
    return float(elapsed), int(peak) * (1 if sys.platform == "darwin" else 1024), process.stdout


def measure_peak_bytes(code):
    """Return the peak memory of a new interpreter that runs `code`, including its imports."""
    return run_process([sys.executable, "-c", code])[1]


def find_data_file(name):
    """Return the path of a data set in the directory CHORDWOOD_DATA, or None if it is absent."""
    directory = os.environ.get("CHORDWOOD_DATA")
    return Path(directory, name) if directory and Path(directory, name).exists() else None


def measure_added_peak(function):
    """Return the peak memory of a call, above that of this process before it. Linux only."""

    def read_status_bytes(field):
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))

    Path("/proc/self/clear_refs").write_text("5")
    initial_bytes = read_status_bytes("VmRSS")
    function()
    return max(read_status_bytes("VmHWM") - initial_bytes, 4096)
