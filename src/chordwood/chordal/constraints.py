"""The constraints that define the support of a distribution over chordal graphs."""

import math
from typing import NamedTuple, Self

from chordwood.errors import InputError
from chordwood.utils.text import format_count


class ChordalConstraints(NamedTuple):
    """A set of labeled chordal graphs. An `edge_count` of None allows any number of edges."""

    vertex_count: int
    max_clique_size: int
    connected: bool
    edge_count: int | None = None

    @property
    def min_edge_count(self) -> int:
        return self.vertex_count - 1 if self.connected else 0

    @property
    def max_edge_count(self) -> int:
        """The edge count of a k-tree. Every count from `min_edge_count` to this one is feasible."""
        clique_size = self.max_clique_size
        return math.comb(clique_size, 2) + (self.vertex_count - clique_size) * (clique_size - 1)

    @property
    def is_empty(self) -> bool:
        edge_count = self.min_edge_count if self.edge_count is None else self.edge_count
        return not self.min_edge_count <= edge_count <= self.max_edge_count

    def limit_clique_size(self, clique_size: int) -> Self:
        return self._replace(max_clique_size=min(self.max_clique_size, clique_size))

    def tighten_bounds(self) -> Self:
        """Return equivalent constraints with the least `max_clique_size` and no redundant `edge_count`."""
        if self.edge_count is None or self.is_empty:
            return self
        # A k-clique has C(k, 2) edges, of which k - 1 can belong to a spanning tree.
        clique_size = (1 + math.isqrt(1 + 8 * (self.edge_count - self.min_edge_count))) // 2 + self.connected
        tightened_constraints = self.limit_clique_size(clique_size)
        is_redundant = tightened_constraints.min_edge_count == tightened_constraints.max_edge_count
        return tightened_constraints._replace(edge_count=None) if is_redundant else tightened_constraints

    def require_nonempty_support(self) -> None:
        """Raise `InputError`, with the feasible edge counts, if no graph satisfies the constraints."""
        if not self.is_empty:
            return
        vertices = format_count(self.vertex_count, "vertex", "vertices")
        description = f"{'connected ' if self.connected else ''}chordal graph on {vertices}"
        if self.min_edge_count > self.max_edge_count:
            raise InputError(
                f"a {description} has at least {format_count(self.min_edge_count, 'edge')}, but "
                "max_treewidth=0 or edge_weight=0 allows none; increase it, or pass connected=False"
            )
        if self.max_clique_size < self.vertex_count:
            description += f" of treewidth at most {self.max_clique_size - 1}"
        raise InputError(
            f"edges={self.edge_count} is infeasible: "
            f"a {description} has {self.min_edge_count} to {self.max_edge_count} edges"
        )
