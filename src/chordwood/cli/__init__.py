"""The `chordwood` command-line interface.

Its modules import the library lazily, so that `--help` loads neither NumPy nor Numba, and each command
loads only what it uses.
"""

import gc
import io
import os
import signal
import sys
from types import FrameType
from typing import NoReturn

# Not lazy: a signal handler must not import, because it may have interrupted another import.
from chordwood.io.files.atomic_write import remove_temporary_files
lazy from chordwood.cli.app import run_command

# Importing Numba and compiling allocate many long-lived objects, which collections would only rescan.
_GC_THRESHOLD = 200_000
_SHOW_CURSOR = b"\x1b[?25h\n"


def main() -> NoReturn:
    """Run the command in `sys.argv` and exit."""
    gc.set_threshold(_GC_THRESHOLD)
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _exit_on_signal)
    os.environ["MPLBACKEND"] = "agg"
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal's encoding may not cover every label.
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_status = run_command(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # Already reported; prevent another flush at interpreter shutdown.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Skips the final collection.
    sys.exit(exit_status)


def _exit_on_signal(signal_number: int, frame: FrameType | None) -> NoReturn:
    """Exit immediately: an exception would wait for compiling threads or be lost in an LLVM callback."""
    remove_temporary_files()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)  # A progress bar hides the cursor.
    os._exit(128 + signal_number)
