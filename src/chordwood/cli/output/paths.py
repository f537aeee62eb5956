"""Output paths, which are validated before any computation."""

import os
import re
import stat
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, NamedTuple

lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from chordwood.errors import InputError, LimitError
from chordwood.io.files.atomic_write import annotate_os_errors, check_writable_path, open_atomic_file
from chordwood.io.files.input import get_extension
from chordwood.io.formats.registry import FileFormat, get_output_format

MAX_FILES = 1_000_000
STDIO_PATH = "-"
_INDEX_PLACEHOLDER = re.compile(r"\{i(?::0?(\d{1,2})d?)?\}")
_PLOT_EXTENSIONS = ("png", "svg", "pdf", "eps", "jpg", "jpeg", "tif", "tiff", "webp")

type FileId = tuple[int, int]


class Output(NamedTuple):
    """A file or standard output, and its format."""

    path: str
    file_format: FileFormat


def get_display_name(path: str) -> str:
    return "standard output" if path == STDIO_PATH else path


def is_template(path: str) -> bool:
    """Return whether `path` contains `{i}` or `{i:03}`, and so names one file per sample."""
    return _INDEX_PLACEHOLDER.search(path) is not None


def expand_template(path: str, sample_index: int) -> str:
    return _INDEX_PLACEHOLDER.sub(lambda match: str(sample_index).zfill(int(match[1] or 0)), path)


def plan_outputs(
    paths: Sequence[str] | None,
    stdout_format: str | None,
    *,
    source: str | None = None,
    plot_paths: Sequence[str | None] = (),
    report_path: str | None = None,
    sample_count: int | None = None,
) -> list[Output]:
    """Return the outputs of `-o` and `--format`, or an empty list if the result goes to a terminal.

    Raises `InputError` if an output, plot or report is not writable or would overwrite `source`.
    """
    paths = list(paths or ())
    if stdout_format and paths and STDIO_PATH not in paths:
        raise InputError(
            f"--format applies only to standard output; with -o {paths[0]}, the extension sets the format"
        )
    if not paths and (stdout_format or not sys.stdout.isatty()):
        paths = [STDIO_PATH]
    outputs = [
        Output(path, get_output_format(path, stdout_format if path == STDIO_PATH else None)) for path in paths
    ]
    for plot_path in plot_paths:
        if plot_path is not None and os.path.splitext(plot_path)[1].lower()[1:] not in _PLOT_EXTENSIONS:
            raise InputError(f"a plot path must end in .png, .svg or .pdf, not {plot_path!r}")
    if report_path is not None and get_extension(report_path) not in ("html", "htm"):
        raise InputError(f"--report must end in .html, not {report_path!r}")
    file_paths = [
        path for path in (*paths, *plot_paths, report_path) if path is not None and path != STDIO_PATH
    ]
    input_id = _get_file_id(sys.stdin if source == STDIO_PATH else source)
    _check_file_paths(file_paths, input_id, sample_count)
    if paths.count(STDIO_PATH) > 1:
        raise InputError("duplicate output path -")
    if STDIO_PATH in paths and input_id and _get_file_id(sys.stdout) == input_id:
        raise InputError("standard output is redirected to the input file; write the result to another file")
    return outputs


def _check_file_paths(paths: list[str], input_id: FileId | None, sample_count: int | None) -> None:
    templates = list(filter(is_template, paths))
    if templates and sample_count is None:
        raise InputError(f"{templates[0]}: {{i}} is a sample index, and is valid only in the sample command")
    if (file_count := len(templates) * (sample_count or 0)) > MAX_FILES:
        raise LimitError(
            f"a run may write at most {MAX_FILES:,} files, not {file_count:,}; "
            "one .csv or .g6 file stores any number of samples"
        )
    path_counts = Counter(_resolve_path(expand_template(path, 0)) for path in paths)
    for path in paths:
        for index in range((sample_count or 0) if path in templates else 1):
            expanded_path = expand_template(path, index)
            if index == 0 or is_template(os.path.dirname(path)):
                check_writable_path(expanded_path)
            if input_id and _get_file_id(expanded_path) == input_id:
                raise InputError(f"{expanded_path} is the input file; write the result to another file")
            if expanded_path in paths if index else path_counts[_resolve_path(expanded_path)] > 1:
                raise InputError(f"duplicate output path {expanded_path}")


def _resolve_path(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _get_file_id(file: str | IO[str] | None) -> FileId | None:
    """Return the device and inode of a regular file, which all its links and paths share."""
    try:
        status = os.stat(os.path.expanduser(file) if isinstance(file, str) else file.fileno() if file else "")
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def open_output(path: str) -> Iterator[IO[bytes]]:
    """Open standard output, or a file for atomic writing.

    A broken pipe ends the block without an error, so that the other outputs are still written.
    """
    with (
        suppress(BrokenPipeError),
        annotate_os_errors(get_display_name(path)),
        nullcontext(sys.stdout.buffer) if path == STDIO_PATH else open_atomic_file(path) as file,
    ):
        yield file
        file.flush()


def save_plot(ax: Axes, path: str) -> None:
    """Save the figure of `ax` in the format of the extension, and close it."""
    figure = ax.figure.figure
    with open_atomic_file(path) as file:
        figure.savefig(file, format=get_extension(path))
    pyplot.close(figure)
