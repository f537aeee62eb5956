"""Conversion of pandas and Polars data frames."""

from collections.abc import Hashable
from typing import Any

import numpy as np
lazy import pandas

from chordwood.errors import InputError
from chordwood.graph.edge_columns import check_single_sample, match_standard_columns, select_edge_columns
from chordwood.graph.from_matrix import convert_matrix
from chordwood.graph.graph import Graph, create_indexed_graph
from chordwood.graph.labels import require_hashable_labels


def convert_frame(frame: Any, weight: Hashable | None) -> Graph:
    """Convert an edge table or, if a pandas frame's index equals its columns, an adjacency matrix."""
    names = list(frame.columns)
    index = getattr(frame, "index", None)
    if index is not None and len(index) == len(names) and names and list(index) == names:
        if names == list(range(len(names))) and len(names) <= 3:
            raise InputError(
                f"a frame of shape {frame.shape} with default labels could be a matrix or an edge list; "
                "pass frame.to_numpy() for a matrix, or name the columns source and target"
            )
        return convert_matrix(frame.to_numpy(), names, weighted=weight is not None)
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError(f"an edge table requires at least two columns with distinct names, not {names}")

    def is_numeric(index: int) -> bool:
        return frame[names[index]].to_numpy().dtype.kind in "fiu"

    if (columns := match_standard_columns(names, weight, is_numeric)) is None:
        check_single_sample(names, lambda index: len(frame[names[index]].unique()))
        columns = select_edge_columns(names, weight, is_numeric)
    graph = _convert_endpoints(frame[names[columns.source]], frame[names[columns.target]])
    if columns.weight is None:
        return graph
    values = frame[names[columns.weight]].to_numpy()
    return graph.with_weights(log_weights=values) if columns.is_log_weight else graph.with_weights(values)


def _convert_endpoints(sources: Any, targets: Any) -> Graph:
    columns = [np.asarray(sources), np.asarray(targets)]
    if columns[0].dtype != columns[1].dtype and not all(column.dtype.kind == "i" for column in columns):
        columns = [column.astype(object) for column in columns]
    with require_hashable_labels():
        codes, labels = pandas.factorize(np.stack(columns, axis=1).ravel())
    if len(codes) and codes.min() < 0:
        raise InputError(f"edge {codes.argmin() // 2} has a missing endpoint")
    if labels.dtype.kind in "iu" and len(labels) and labels.min() == 0 and labels.max() == len(labels) - 1:
        return create_indexed_graph(labels[codes].reshape(-1, 2), range(len(labels)))
    return create_indexed_graph(codes.reshape(-1, 2), labels.tolist())
