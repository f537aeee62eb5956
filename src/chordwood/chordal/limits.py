"""The size limits of counting and sampling, checked before any allocation."""

from typing import NamedTuple

from chordwood.chordal.constraints import ChordalConstraints
from chordwood.errors import LimitError


class SizeLimit(NamedTuple):
    """The maximum vertex count of an operation for each treewidth bound, ascending to None (unbounded)."""

    operation: str
    max_vertex_counts: frozendict[int | None, int]
    hint: str

    def get_max_vertex_count(self, constraints: ChordalConstraints) -> int:
        limits, treewidth = self.max_vertex_counts, constraints.max_clique_size - 1
        return next(limits[bound] for bound in limits if bound is None or treewidth <= bound)

    def is_within_limit(self, constraints: ChordalConstraints) -> bool:
        return constraints.vertex_count <= self.get_max_vertex_count(constraints)

    def check_size(self, constraints: ChordalConstraints) -> None:
        """Raise `LimitError`, with a supported alternative, if `constraints` exceed the limit."""
        if self.is_within_limit(constraints):
            return
        vertex_count, treewidth = constraints.vertex_count, constraints.max_clique_size - 1
        bounds = [bound for bound, limit in self.max_vertex_counts.items() if bound and limit >= vertex_count]
        is_feasible = bounds and not constraints.limit_clique_size(bounds[-1] + 1).is_empty
        scope = "unbounded treewidth" if treewidth == vertex_count - 1 else f"treewidth up to {treewidth}"
        alternative = f"pass max_treewidth={bounds[-1]} or less" if is_feasible else "use a smaller n"
        raise LimitError(
            f"{self.operation} supports at most {self.get_max_vertex_count(constraints):,} vertices for "
            f"{scope}, not {vertex_count:,}; {alternative}; {self.hint}"
        )


COUNT_LIMIT = SizeLimit(
    "exact counting",
    frozendict({1: 5_000, 3: 4_000, 5: 3_000, 10: 2_000, 20: 1_500, 50: 1_000, None: 500}),
    "log_partition() computes the logarithm of the count for larger n",
)
COUNT_BY_EDGES_LIMIT = SizeLimit(
    "exact counting by edge count",
    frozendict({1: 600, 3: 400, 5: 300, 10: 200, 20: 120, None: 80}),
    "log_partition() with a fixed edge count estimates the logarithm of the count for larger n",
)
RECURSIVE_LIMIT = SizeLimit(
    "method='recursive'",
    frozendict({5: 500_000, 10: 100_000, 20: 10_000, 50: 4_000, 100: 2_000, 200: 1_000, None: 500}),
    "the certified method='split' supports larger n for the uniform distribution with unbounded treewidth",
)
FIXED_EDGES_LIMIT = SizeLimit(
    "sampling with a fixed edge count",
    frozendict({5: 20_000, 10: 10_000, 20: 2_000, 50: 1_000, 100: 500, None: 300}),
    "with bounded treewidth, edge_weight controls the density for larger n",
)
MAX_SPLIT_VERTICES = 15_000  # A sample has n²/4 edges.
MAX_CHAIN_VERTICES = 20_000
# A dense state has n²/4 edges to record, and one step reads n/2 adjacency rows.
MAX_CHAIN_EDGES = 2_000_000
