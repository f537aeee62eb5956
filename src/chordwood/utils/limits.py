"""Size limits, checked before any allocation."""

from chordwood.errors import LimitError

MAX_VERTICES = 50_000_000
MAX_EDGES = 100_000_000
MAX_RESULT_BYTES = 16 << 30
_MAX_PRINTED_COUNT = 10**30


def check_graph_size(vertex_count: int, edge_count: int = 0) -> None:
    """Raise `LimitError` if either count exceeds its limit."""
    for count, limit, noun in (vertex_count, MAX_VERTICES, "vertices"), (edge_count, MAX_EDGES, "edges"):
        if count > limit:
            count_text = f"{count:,}" if count < _MAX_PRINTED_COUNT else "over 10^30"
            raise LimitError(f"a graph may have at most {limit:,} {noun}, but this graph has {count_text}")


def check_result_size(byte_count: int, hint: str) -> None:
    """Raise `LimitError`, ending in `hint`, if a result of `byte_count` bytes exceeds the limit."""
    if byte_count > MAX_RESULT_BYTES:
        raise LimitError(
            f"the result requires {byte_count >> 30:,} GiB, "
            f"which exceeds the limit of {MAX_RESULT_BYTES >> 30} GiB; {hint}"
        )
