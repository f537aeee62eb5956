"""Tests that require a subprocess: imports, signals, pipes, full disks and first compilation."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import chordwood as cw

CLI_COMMAND = [sys.executable, "-m", "chordwood"]
UNBOUNDED_COMMAND = f"sample trees grid:30x30 -n {10**12} --method wilson"


def run_cli_process(command, *python_options, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 300, **options}
    return subprocess.run([sys.executable, *python_options, *CLI_COMMAND[1:], *command.split()], **options)


def list_imported_modules(command):
    result = run_cli_process(command, "-X", "importtime")
    assert result.returncode == 0
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_version_option_prints_version():
    assert run_cli_process("--version").stdout == f"chordwood {cw.__version__}\n"


@pytest.mark.parametrize("command", ["--help", "sample forests --help", "learn -h"])
def test_help_imports_no_numeric_library(command):
    assert not list_imported_modules(command) & {"numpy", "numba", "pandas"}


def test_sample_imports_no_unused_library():
    Path("edges.csv").write_text('source,target,weight\na,b,1\n"b",c,0\nc,a,2.5\n')
    modules = list_imported_modules("sample trees edges.csv")
    assert "numba" in modules
    assert not modules & {"pandas", "networkx", "matplotlib", "rich", "flint"}


def test_compilation_notice_appears_only_with_cold_cache(tmp_path):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    notice_counts = [
        run_cli_process("decompose complete:3", env=environment).stderr.count("Compiling") for _ in range(2)
    ]
    assert notice_counts == [1, 0]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_removes_temporary_file_and_preserves_output(signal_number):
    Path("out.csv").write_text("old")
    with subprocess.Popen(
        [*CLI_COMMAND, *UNBOUNDED_COMMAND.split(), "-o", "out.csv"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(os.listdir()) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal_number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + signal_number
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "old")


@pytest.mark.parametrize("command", [UNBOUNDED_COMMAND, "sample trees grid:30x30 -n 200 -o - -o all.csv"])
def test_closed_pipe_exits_zero_and_completes_output_files(command):
    with subprocess.Popen(
        [*CLI_COMMAND, *command.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"sample,source,target\n"
        process.stdout.close()
        assert process.stderr.read().splitlines()[-1].startswith(b"samples: ")
    assert process.returncode == 0
    if "all.csv" in command:
        assert Path("all.csv").read_text().count("\n") == 1 + 200 * 899


def test_file_size_limit_leaves_no_partial_output():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, 1 << 22))

    result = run_cli_process(UNBOUNDED_COMMAND + " -o out.csv", preexec_fn=limit_file_size)
    assert (result.returncode, os.listdir()) == (1, [])
    assert result.stderr.splitlines()[-1] == "chordwood: error: out.csv: File too large"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="requires /dev/full")
def test_disk_full_on_stdout_prints_one_error():
    with open("/dev/full", "w") as full_device:
        result = run_cli_process("count chordal 4", stdout=full_device)
    assert result.returncode == 1
    assert result.stderr.endswith("exact\nchordwood: error: standard output: No space left on device\n")


def test_redirected_stdout_appends_and_rejects_input_file():
    Path("edges.csv").write_text("a,b\n")
    with open("edges.csv", "a") as file:
        assert "redirected to the input" in run_cli_process("sample trees edges.csv", stdout=file).stderr
        assert run_cli_process("sample trees complete:2 -o /dev/stdout", stdout=file).returncode == 0
    assert Path("edges.csv").read_text() == "a,b\nsample,source,target\n0,0,1\n"


def test_redirected_stdin_is_not_overwritten():
    Path("edges.csv").write_text("a,b\n")
    with open("edges.csv") as file:
        assert "is the input" in run_cli_process("sample trees - -o edges.csv", stdin=file).stderr
