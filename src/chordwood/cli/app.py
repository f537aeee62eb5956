"""The command tree, and the mapping of exceptions to exit statuses."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import chordwood
from chordwood.cli.commands import count, decompose, learn, probabilities, sample
from chordwood.cli.output.messages import MessagePrinter
from chordwood.errors import ChordwoodError

_EXIT_FAILURE, _EXIT_INVALID_INPUT = 1, 2

app = typer.Typer(
    add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)
app.add_typer(sample.app, name="sample")
app.add_typer(count.app, name="count")
app.add_typer(probabilities.app, name="probabilities")
app.command("decompose")(decompose.decompose_graph)
app.command("learn")(learn.learn_network)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("chordwood", chordwood.__version__)
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Sample, count and learn random spanning forests, spanning trees and chordal graphs.

    \b
    Examples:
      chordwood sample forests grid:6x6 -n 1000 -o forests.csv
      chordwood sample chordal 100 --max-treewidth 4 -n 5 -o g{i}.gr -o g{i}.td
      chordwood count trees complete:35
      chordwood learn table.xlsx --plot network.png --report report.html
    """


def run_command(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. An expected failure prints one line to standard error."""
    if list(arguments) in ([], *([group.name] for group in app.registered_groups)):
        arguments = [*arguments, "--help"]
    root_command = typer.main.get_command(app)
    printer = MessagePrinter(root_command)
    try:
        with printer.capture_warnings():
            exit_status = root_command(list(arguments), "chordwood", standalone_mode=False, obj=printer)
        sys.stdout.flush()
    except typer.TyperException as error:
        command_path = getattr(getattr(error, "ctx", None), "command_path", "chordwood")
        printer.print_error(f"{error.format_message().rstrip('.')}. See '{command_path} --help'.")
        return _EXIT_INVALID_INPUT
    except ChordwoodError as error:
        printer.print_error(str(error))
        return _EXIT_INVALID_INPUT
    except BrokenPipeError:
        return 0
    except OSError as error:
        printer.print_error(f"{error.filename or 'cannot write the result'}: {error.strerror or error}")
        return _EXIT_FAILURE
    except MemoryError:
        printer.print_error("out of memory; use a smaller input or fewer --workers")
        return _EXIT_FAILURE
    return exit_status or 0
