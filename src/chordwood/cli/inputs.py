"""Option groups that define a graph or a distribution."""

import math
import os
import re
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

import chordwood as cw
from chordwood.cli import options
from chordwood.errors import InputError

_GENERATOR_PATTERN = re.compile(r"(grid|torus|complete):(.*)", re.IGNORECASE | re.DOTALL)
_SIDE_PATTERN = re.compile(r"\s*[0-9]{1,100}\s*")
_MAX_DIMENSIONS = 32


@dataclass(frozen=True)
class GraphOptions:
    """The `GRAPH` argument and the options that control how it is read."""

    source: options.GraphSource
    per_component: Annotated[bool, Option("--per-component", help="Trees: one tree per component.")] = False
    unweighted: Annotated[bool, Option("--unweighted", help="Ignore the weights.")] = False
    weight: Annotated[str, Option(metavar="NAME", help="The weight column or attribute.")] = "weight"
    edge_weight: Annotated[float | None, Option(metavar="B", help="Multiply every weight by B.")] = None
    header: options.Header = None
    sheet: options.Sheet = None
    decimal: options.Decimal = None

    def load_graph(self) -> cw.Graph:
        """Read or generate the graph, and scale its weights."""
        if self.edge_weight is not None and not 0 <= self.edge_weight < math.inf:
            raise InputError(f"--edge-weight must be finite and non-negative, not {self.edge_weight}")
        if (match := _GENERATOR_PATTERN.fullmatch(self.source)) and not os.path.exists(self.source):
            graph = _generate_graph(match[1].lower(), match[2])
        else:
            weight = None if self.unweighted else self.weight
            graph = cw.read_graph(
                self.source, weight=weight, header=self.header, sheet=self.sheet, decimal=self.decimal
            )
        if self.edge_weight is None:
            return graph
        if not graph.is_weighted or self.edge_weight == 0:
            return graph.with_weights(self.edge_weight)
        return graph.with_weights(log_weights=graph.log_weights + math.log(self.edge_weight))

    def create_distribution(self, subcommand: str | None) -> cw.SpanningForests | cw.SpanningTrees:
        """Create the distribution of the `subcommand` "forests" or "trees"."""
        if subcommand == "trees":
            return cw.SpanningTrees(self.load_graph(), per_component=self.per_component)
        if self.per_component:
            raise InputError(
                "--per-component applies only to trees; forests do not require a connected graph"
            )
        return cw.SpanningForests(self.load_graph())


@dataclass(frozen=True)
class ChordalOptions:
    """The parameters of a distribution over chordal graphs."""

    vertex_count: Annotated[int, Argument(metavar="VERTICES", help="The number of vertices.")]
    max_treewidth: options.MaxTreewidth = None
    edge_count: Annotated[int | None, Option("--edges", metavar="M", help="Require exactly M edges.")] = None
    edge_weight: Annotated[float, Option(metavar="B", help="Give a graph with m edges the weight B^m.")] = 1.0
    allow_disconnected: Annotated[
        bool, Option("--allow-disconnected", help="Include disconnected graphs.")
    ] = False

    def create_distribution(self) -> cw.ChordalGraphs:
        return cw.ChordalGraphs(
            self.vertex_count,
            max_treewidth=self.max_treewidth,
            connected=not self.allow_disconnected,
            edges=self.edge_count,
            edge_weight=self.edge_weight,
        )


def _generate_graph(generator_name: str, shape: str) -> cw.Graph:
    sides, is_complete = re.split("[xX×]", shape), generator_name == "complete"
    if not all(map(_SIDE_PATTERN.fullmatch, sides)) or len(sides) > (1 if is_complete else _MAX_DIMENSIONS):
        example = "complete:35" if is_complete else f"{generator_name}:6x6"
        raise InputError(f"invalid GRAPH {generator_name}:{shape:.60}; expected a form such as {example}")
    if is_complete:
        return cw.Graph.complete(int(shape))
    return cw.Graph.grid(*map(int, sides), periodic=generator_name == "torus")
