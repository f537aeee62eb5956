"""A compact sequence of sampled graphs."""

import copy
import operator
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self, overload, override

import numpy as np
from numpy.typing import ArrayLike

from chordwood.core.estimate import Estimate, Guarantee, estimate_mean
from chordwood.errors import InputError
from chordwood.graph.components import label_components
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.labels import Labels
from chordwood.graph.topology import Topology
from chordwood.utils.limits import check_result_size
from chordwood.utils.text import format_count
from chordwood.utils.typing import FloatArray, IntArray

_WORDS_PER_CHUNK = 1 << 18


class Provenance(NamedTuple):
    """The attributes of `Samples` that describe how they were generated."""

    method: str
    guarantee: Guarantee
    stats: frozendict[str, IntArray] = frozendict()


class Samples(Sequence[Graph]):
    """Sampled graphs, stored compactly.

    `samples[i]` is an unweighted `Graph` on all the vertices, created on demand. A slice is a `Samples`.

    Attributes:
        method: The method or move that generated them. Several are joined by `+`.
        guarantee: A `Guarantee`.
        stats: `"trials"`, `"steps"` or `"coalescence_time"`, with one value per sample. Empty if the method
            reports no count, or if `"auto"` split the graph into blocks or fell back to a second method.
        vertices: The vertex labels.
    """

    def __init__(self, vertices: Labels, buffer: IntArray, provenance: Provenance) -> None:
        self.vertices = vertices
        self.method, self.guarantee, self.stats = provenance
        self._buffer = buffer

    @property
    @abstractmethod
    def edge_counts(self) -> IntArray:
        """The number of edges of each sample."""

    @abstractmethod
    def _unpack_endpoints(self) -> IntArray:
        """Return `edge_list()` as the C-contiguous int32 array that kernels read."""

    def edge_list(self) -> IntArray:
        """Return the concatenated edges of all samples, as a `(sum(edge_counts), 2)` array of indices."""
        return self._unpack_endpoints().astype(np.int64)

    def edge_frequencies(self) -> FloatArray:
        """Return the fraction of the samples that contain each edge.

        Trees and forests give one value per edge of their `graph`. Other samples give one per pair of
        vertices, in the order of `Graph.complete(n).edges`.
        """
        if not len(self):
            raise InputError("edge_frequencies requires at least one sample")
        return self._count_edge_occurrences() / len(self)

    def _count_edge_occurrences(self) -> IntArray:
        vertex_count = len(self.vertices)
        pair_count = vertex_count * (vertex_count - 1) // 2
        check_result_size(16 * pair_count, "use edge_list()")
        counts = np.zeros(pair_count, np.int64)
        for chunk in self.pieces():
            u, v = np.sort(chunk.edge_list(), axis=1).T
            np.add.at(counts, u * (2 * vertex_count - u - 1) // 2 + v - u - 1, 1)
        return counts

    @override
    def __len__(self) -> int:
        return len(self._buffer)

    @overload
    def __getitem__(self, index: int) -> Graph: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    @override
    def __getitem__(self, index: int | slice) -> Graph | Self:
        if not isinstance(index, slice):
            return self._create_graph(self._normalize_index(index))
        samples = copy.copy(self)
        samples._buffer = np.ascontiguousarray(self._buffer[index])
        samples.stats = frozendict({name: values[index] for name, values in self.stats.items()})
        return samples

    def _normalize_index(self, index: int) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"index {index} is out of range for {format_count(len(self), 'sample')}")
        return int(index) % len(self)

    def _create_graph(self, index: int) -> Graph:
        topology = Topology(len(self.vertices), self[index : index + 1]._unpack_endpoints())
        return wrap_topology(topology, vertices=self.vertices)

    def pieces(self) -> Iterator[Self]:
        """Yield consecutive slices of about 1 MB each."""
        return (self[chunk] for chunk in self._iter_chunks())

    def _iter_chunks(self) -> Iterator[slice]:
        chunk_size = max(1, _WORDS_PER_CHUNK // max(1, self._buffer.shape[1]))
        return (slice(start, start + chunk_size) for start in range(0, len(self), chunk_size))

    def components(self) -> IntArray:
        """Return a `(size, n)` array with the lowest vertex index in each vertex's component."""
        labels = self._allocate_vertex_array()
        for chunk in self._iter_chunks():
            samples = self[chunk]
            label_components(samples._unpack_endpoints(), samples.edge_counts, labels[chunk])
        return labels

    def component_sizes(self) -> IntArray:
        """Return a `(size, n)` array with the number of vertices in each vertex's component."""
        flat_labels = self.components() + np.arange(len(self))[:, None] * len(self.vertices)
        return np.bincount(flat_labels.ravel())[flat_labels]

    def _allocate_vertex_array(self) -> IntArray:
        check_result_size(8 * len(self) * len(self.vertices), "call this method on slices of the samples")
        return np.empty((len(self), len(self.vertices)), np.int64)

    def mean(self, values: ArrayLike) -> Estimate:
        """Average per-sample `values` over axis 0. For a chain, the error accounts for autocorrelation.

        Examples:
            >>> import chordwood as cw
            >>> samples = cw.SpanningForests(cw.Graph.grid(4, 4)).sample(2000, rng=0)
            >>> labels = samples.components()
            >>> corners_connected = samples.mean(labels[:, 0] == labels[:, 15])
            >>> corners_connected.guarantee, round(corners_connected.stderr, 2)
            ('monte-carlo', 0.01)
        """
        try:
            array = np.asarray(values, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"values must be a numeric array ({error})") from None
        if not len(self) or array.shape[:1] != (len(self),):
            raise InputError(
                f"values must have one entry per sample, but has shape {array.shape} "
                f"for {format_count(len(self), 'sample')}"
            )
        return estimate_mean(array, correlated=self.guarantee == Guarantee.MONTE_CARLO)

    @override
    def __repr__(self) -> str:
        vertices = format_count(len(self.vertices), "vertex", "vertices")
        return f"<Samples: {len(self):,} on {vertices}, by {self.method}, {self.guarantee}>"
