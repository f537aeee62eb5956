import io
import sys
from typing import NamedTuple

import pandas
import pytest

from chordwood.cli.app import run_command


class CliResult(NamedTuple):
    exit_status: int
    stdout: str
    stderr: str

    @property
    def frame(self):
        assert self.exit_status == 0, self.stderr
        return pandas.read_csv(io.StringIO(self.stdout))


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_cli(capsys, monkeypatch):
    """Run a command in this process, and drop the compilation notice from its standard error."""

    def run_in_process(command, stdin="", is_terminal=False):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
        monkeypatch.setenv("COLUMNS", "80")
        exit_status = run_command(command.split())
        stdout, stderr = capsys.readouterr()
        stderr = "".join(line for line in stderr.splitlines(keepends=True) if "Compiling" not in line)
        return CliResult(exit_status, stdout, stderr)

    return run_in_process
