"""Options shared by several commands.

The aliases are assignments, because Typer ignores the `Annotated` metadata of a `type` statement.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Expose each field of the dataclass parameters of `command` to Typer as a separate parameter."""
    parameters: list[inspect.Parameter] = []
    group_classes = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation) and isinstance(parameter.annotation, type):
            group_classes[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def call_with_groups(**arguments: Any) -> None:
        groups = {
            name: group_class(**{field.name: arguments.pop(field.name) for field in fields(group_class)})
            for name, group_class in group_classes.items()
        }
        command(**groups, **arguments)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    call_with_groups.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return call_with_groups


def _validate_workers(workers: int | None) -> int | None:
    if workers is not None and workers < 1 and workers != -1:
        raise BadParameter(f"must be positive, or -1 for all cores, not {workers}")
    return workers


GraphSource = Annotated[
    str, Argument(metavar="GRAPH", help="A file, - for standard input, grid:6x6, torus:6x6 or complete:35.")
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether an edge list has a header. Default: inferred.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal separator. Default: inferred.")]
MaxTreewidth = Annotated[int | None, Option(metavar="K", help="Limit cliques to K + 1 vertices.")]

Seed = Annotated[
    int | None, Option(min=0, metavar="S", help="The random seed. Default: generated and printed.")
]
Workers = Annotated[
    int | None,
    Option(metavar="N", callback=_validate_workers, help="The number of threads. Default, or -1: all cores."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Progress = Annotated[
    bool | None, Option("--progress/--no-progress", help="Show a progress bar. Default: in a terminal.")
]

OutputPaths = Annotated[
    list[str] | None,
    Option(
        "-o",
        "--output",
        metavar="FILE",
        help="An output file, in the format of its extension: csv, tsv, txt, graphml, gml, g6, mtx, gr, td "
        "or dot, optionally compressed, as in .csv.gz. Repeatable.",
    ),
]
StdoutFormat = Annotated[
    str | None, Option("--format", metavar="EXTENSION", help="The format of standard output. Default: csv.")
]
PlotPath = Annotated[str | None, Option("--plot", metavar="FILE", help="Save a plot as png, svg or pdf.")]
