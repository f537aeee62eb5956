"""Install the last commit in new virtual environments outside the repository, and run its commands.

Requires git, a package index and a POSIX system. Root also requires `unshare`, because only a read-only
mount prevents root from writing.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from validation.verdict import Verdict

REPOSITORY_ROOT = Path(__file__).parents[1]
SAMPLE_COMMAND = "sample forests grid:6x6 -n 5 --seed 1"
# The output files that each command must write.
COMMANDS = {
    "--help": [],
    SAMPLE_COMMAND: [],
    "sample trees edges.csv --seed 1 -o tree.graphml --plot tree.png": ["tree.graphml", "tree.png"],
    "sample chordal 20 --max-treewidth 3 --seed 1 -o chordal.gr": ["chordal.gr"],
    "decompose chordal.gr -o chordal.td": ["chordal.td"],
    "count trees edges.csv": [],
    "count forests grid:3x3": [],
    "count chordal 8": [],
    "probabilities trees grid:5x5 -o trees.csv --plot trees.svg": ["trees.csv", "trees.svg"],
    "probabilities forests edges.csv --seed 1 --plot forests.pdf": ["forests.pdf"],
    "learn table.csv --seed 1 -o learned.csv --plot learned.png --report learned.html": [
        "learned.csv",
        "learned.png",
        "learned.html",
    ],
}
BACKEND_SCRIPT = (
    "import networkx as nx; print(nx.number_of_spanning_trees(nx.cycle_graph(5), backend='chordwood'))"
)
MOUNT_READ_ONLY = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'


class Environment:
    """A new virtual environment with its own home directory and working directory."""

    def __init__(self, directory):
        self.directory, self.command_prefix = directory, []
        self.python, self.home_directory = directory / "venv/bin/python", directory / "home"
        run_subprocess(sys.executable, "-m", "venv", directory / "venv")
        self.home_directory.mkdir()
        (directory / "edges.csv").write_text("source,target,weight\na,b,2\nb,c,1\na,c,3\nc,d,1\n")
        table = np.random.default_rng(0).normal(size=(50, 4)).cumsum(axis=1)
        np.savetxt(directory / "table.csv", table, delimiter=",", header="a,b,c,d", comments="")

    def run_program(self, program, *arguments):
        """Run an installed program with only PATH and HOME set."""
        variables = {"PATH": os.environ["PATH"], "HOME": str(self.home_directory)}
        command = [*self.command_prefix, self.python.with_name(program), *arguments]
        return run_subprocess(*command, cwd=self.directory, env=variables)

    def make_array_read_only(self):
        venv_directory = self.directory / "venv"
        if os.geteuid() == 0:
            self.command_prefix = ["unshare", "--mount", "sh", "-c", MOUNT_READ_ONLY, venv_directory]
        else:
            run_subprocess("chmod", "-R", "a-w", venv_directory)
        script = "import chordwood, os; print(os.access(chordwood.__path__[0], os.W_OK))"
        assert self.run_program("python", "-c", script).strip() == "False"

    def has_cached_kernels(self):
        return any(self.directory.rglob("*.nbi"))


def run_subprocess(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=3600, **options).stdout


def run_check(description, check, environment):
    """Return the verdict of `check`, which returns a description of its result or raises."""
    try:
        verdict = Verdict(description, check(environment), True)
    except subprocess.CalledProcessError as error:
        output = (error.stdout + error.stderr).strip()
        print(output[-8000:])
        verdict = Verdict(description, output.rpartition("\n")[2], False)
    except AssertionError as error:
        verdict = Verdict(description, str(error), False)
    print(verdict, flush=True)
    return verdict


def check_commands(environment):
    for command, file_names in COMMANDS.items():
        stdout = environment.run_program("chordwood", *command.split())
        paths = [environment.directory / name for name in file_names]
        assert all(path.exists() and path.stat().st_size for path in paths), f"`{command}` omitted a file"
        assert stdout or paths, f"`{command}` printed nothing"
    count = environment.run_program("chordwood", "count", "chordal", "5").strip()
    assert count == "541", f"`count chordal 5` printed {count}, expected 541"
    count = environment.run_program("python", "-c", BACKEND_SCRIPT).strip()
    assert count == "5.0", f"the NetworkX backend counted {count} trees, expected 5.0"
    return f"{len(COMMANDS)} commands and the NetworkX backend"


def check_concurrent_compilation(environment):
    assert not environment.has_cached_kernels(), "the cache was not empty"
    with ThreadPoolExecutor(2) as pool:
        outputs = set(
            pool.map(lambda _: environment.run_program("chordwood", *SAMPLE_COMMAND.split()), range(2))
        )
    outputs.add(environment.run_program("chordwood", *SAMPLE_COMMAND.split()))
    assert len(outputs) == 1, "runs with the same seed printed different samples"
    assert environment.has_cached_kernels(), "no kernel was cached"
    return "both match a third run that uses their cache"


def check_without_cache_directory(environment):
    home_directory = environment.home_directory
    environment.home_directory = environment.directory / "edges.csv/not-a-directory"
    try:
        environment.run_program("chordwood", *SAMPLE_COMMAND.split(), "--plot", "uncached.png")
    finally:
        environment.home_directory = home_directory
    assert (environment.directory / "uncached.png").exists(), "--plot wrote no file"
    assert not environment.has_cached_kernels(), "a cache directory was writable"
    return "samples and plots"


def check_read_only_installation(environment):
    result = check_commands(environment)
    assert environment.has_cached_kernels(), "no kernel was cached in the home directory"
    return result


def run_checks():
    with tempfile.TemporaryDirectory() as name:
        directory, clone_directory = Path(name), Path(name, "clone")
        run_subprocess("git", "clone", REPOSITORY_ROOT, clone_directory)

        environment = Environment(directory / "wheel")
        pip_command = [environment.python, "-m", "pip"]
        run_subprocess(*pip_command, "wheel", "--no-deps", "--wheel-dir", directory, clone_directory)
        run_subprocess(*pip_command, "install", *directory.glob("*.whl"))
        environment.make_array_read_only()
        yield run_check(
            "From a wheel, read-only, no cache directory", check_without_cache_directory, environment
        )
        yield run_check("From a wheel, read-only", check_read_only_installation, environment)

        environment = Environment(directory / "git")
        run_subprocess(environment.python, "-m", "pip", "install", f"git+{clone_directory.as_uri()}")
        yield run_check("Two concurrent first runs", check_concurrent_compilation, environment)
        yield run_check("From a git URL", check_commands, environment)
