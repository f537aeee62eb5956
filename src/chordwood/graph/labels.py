"""Mapping of vertex labels to indices."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from chordwood.errors import InputError, InputTypeError
from chordwood.utils.limits import check_graph_size
from chordwood.utils.typing import IntArray
from chordwood.utils.validation import require_integer

type Labels = Sequence[Hashable]


def index_labels(labels: Iterable[Hashable]) -> dict[Hashable, int]:
    """Map each label to its index."""
    return {label: index for index, label in enumerate(labels)}


@contextmanager
def require_hashable_labels() -> Iterator[None]:
    """Convert the `TypeError` of an unhashable label to `InputTypeError`."""
    try:
        yield
    except TypeError as error:
        raise InputTypeError(f"vertex labels must be hashable ({error})") from None


def resolve_labels(edges: Any, vertices: int | Iterable[Hashable] | None) -> tuple[Labels, IntArray]:
    """Return the labels in order, and the edges as an `(m, 2)` array of indices into them."""
    declared_labels = None if vertices is None else validate_labels(vertices)
    if isinstance(edges, np.ndarray) and edges.dtype.kind in "iu" and edges.shape[1:] == (2,):
        check_graph_size(0, len(edges))
        labels = _find_contiguous_range(edges) if declared_labels is None else declared_labels
        if isinstance(labels, range) and (edges.size == 0 or 0 <= edges.min() <= edges.max() < len(labels)):
            return labels, edges.astype(np.int32)
    endpoint_labels = _flatten_pairs(edges)
    try:
        with require_hashable_labels():
            labels = _collect_labels(endpoint_labels) if declared_labels is None else declared_labels
            indices = map(index_labels(labels).__getitem__, endpoint_labels)
            return labels, np.fromiter(indices, np.int32, len(endpoint_labels)).reshape(-1, 2)
    except KeyError as error:
        raise InputError(f"an edge has the endpoint {error.args[0]!r}, which is not in vertices") from None


def _is_integer(label: Hashable) -> bool:
    return type(label) is int or isinstance(label, np.integer)


def validate_labels(vertices: Any) -> Labels:
    """Validate a vertex count or a sequence of labels. The labels `0..n-1` are returned as a range."""
    if not isinstance(vertices, Iterable) or getattr(vertices, "ndim", 1) == 0:
        vertices = range(require_integer("vertices", vertices))
    if isinstance(vertices, range):
        check_graph_size((vertices.stop - vertices.start) // vertices.step)
        if vertices == range(len(vertices)):
            return range(len(vertices))
    labels = tuple(vertices.tolist() if isinstance(vertices, np.ndarray) else vertices)
    with require_hashable_labels():
        if len(set(labels)) < len(labels):
            raise InputError(f"duplicate vertex label {Counter(labels).most_common(1)[0][0]!r}")
    is_range = all(map(_is_integer, labels)) and labels == tuple(range(len(labels)))
    return range(len(labels)) if is_range else labels


def _find_contiguous_range(edges: IntArray) -> range | None:
    """Return `range(n)` if the values in `edges` are exactly `0..n-1`."""
    if edges.size == 0:
        return range(0)
    if edges.min() != 0 or edges.max() >= edges.size:
        return None
    is_present = np.zeros(int(edges.max()) + 1, np.bool_)
    is_present[edges] = True
    return range(len(is_present)) if is_present.all() else None


def _collect_labels(endpoint_labels: list[Hashable]) -> Labels:
    labels: Any = tuple(dict.fromkeys(endpoint_labels))
    for label in labels:
        if label != label:
            raise InputError(f"edge {endpoint_labels.index(label) // 2} has a missing endpoint ({label!r})")
    if labels and all(map(_is_integer, labels)) and min(labels) == 0 and max(labels) == len(labels) - 1:
        return range(len(labels))
    return labels


def _flatten_pairs(edges: Any) -> list[Hashable]:
    if not isinstance(edges, Iterable) or isinstance(edges, str | bytes):
        raise InputTypeError(f"edges must be an iterable of label pairs, not {edges!r}")
    pairs = edges.tolist() if isinstance(edges, np.ndarray) else list(edges)
    check_graph_size(0, len(pairs))
    for index, pair in enumerate(pairs):
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"edge {index} is {pair!r}, not a pair of labels")
    return list(chain.from_iterable(pairs))
