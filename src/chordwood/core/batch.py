"""The batch runner: it partitions a batch into chunks, distributes them and reports progress."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from chordwood.core.sampler import Algorithm, MarkovChain, MethodLabel, Sampler
from chordwood.core.streams import Key, open_stream
from chordwood.core.workers import Workers, resolve_thread_count, run_tasks
from chordwood.utils.limits import check_result_size
from chordwood.utils.progress import ProgressCallback, show_progress
from chordwood.utils.typing import IntArray

_MIN_THREADED_NS = 1e6
_LOCAL_CHUNK_NS = 3e7
_REMOTE_CHUNK_NS = 2e8
_CHUNKS_PER_THREAD = 8
_MAX_LOCAL_CHUNKS = 4096
# Each remote chunk serializes the sampler's tables.
_MAX_REMOTE_CHUNKS = 64


class BatchInfo(NamedTuple):
    """The count of each sample, and the union of the labels that `Sampler.fill` returned, if any."""

    stats: IntArray
    delegate_labels: frozenset[MethodLabel] | None


class Batch(NamedTuple):
    buffer: IntArray
    info: BatchInfo


def run_batch(sampler: Sampler, size: int, key: Key, workers: Workers = 1, progress: bool = False) -> Batch:
    """Generate samples 0 to `size - 1`."""
    _check_batch_size(sampler, size, "use batches()")
    if not progress and not isinstance(workers, Executor) and size * sampler.cost < _MIN_THREADED_NS:
        return _sample_chunk(sampler, key, 0, size)
    with show_progress(progress, sampler.method, size) as advance:
        return _sample_in_parallel(sampler, key, 0, size, workers, advance)


def stream_batches(
    sampler: Sampler, size: int, batch_size: int, key: Key, workers: Workers, progress: bool
) -> Iterator[Batch]:
    """Generate the samples of `run_batch`, at most `batch_size` at a time."""
    _check_batch_size(sampler, min(size, batch_size), "reduce batch_size")
    with show_progress(progress, sampler.method, size) as advance:
        for start in range(0, size, batch_size):
            yield _sample_in_parallel(sampler, key, start, min(batch_size, size - start), workers, advance)


def run_chain(chain: MarkovChain, size: int, key: Key, progress: bool = False, start_index: int = 0) -> Batch:
    """Record the next `size` states of `chain`, which use the random streams from `start_index` on."""
    _check_batch_size(chain, size, "record fewer states per call, and pass the last one as start")
    buffer, stats = _allocate_buffers(chain, size)
    stream = open_stream(key, start_index)
    with show_progress(progress, chain.method, size) as advance:
        for chunk in _partition_range(size, min(size * chain.cost / _LOCAL_CHUNK_NS + 1, _MAX_LOCAL_CHUNKS)):
            chain.record_states(buffer[chunk], stats[chunk], stream)
            advance(chunk.stop - chunk.start)
    return Batch(buffer, BatchInfo(stats, None))


def _check_batch_size(algorithm: Algorithm, size: int, hint: str) -> None:
    check_result_size(size * (4 * algorithm.width + 8), hint)


def _allocate_buffers(algorithm: Algorithm, size: int) -> tuple[IntArray, IntArray]:
    return np.empty((size, algorithm.width), np.int32), np.zeros(size, np.int64)


def _sample_chunk(sampler: Sampler, key: Key, start: int, size: int) -> Batch:
    buffer, stats = _allocate_buffers(sampler, size)
    return Batch(buffer, BatchInfo(stats, sampler.fill(buffer, stats, open_stream(key, start))))


def _sample_in_parallel(
    sampler: Sampler, key: Key, start: int, size: int, workers: Workers, advance: ProgressCallback
) -> Batch:
    buffer, stats = _allocate_buffers(sampler, size)
    total_ns = size * sampler.cost
    chunk_labels = []

    def record_labels(index: int, labels: frozenset[MethodLabel] | None) -> None:
        chunk_labels.append(labels)
        advance(chunks[index].stop - chunks[index].start)

    def copy_chunk(index: int, batch: Batch) -> None:
        buffer[chunks[index]], stats[chunks[index]] = batch.buffer, batch.info.stats
        record_labels(index, batch.info.delegate_labels)

    def fill_chunk(chunk: slice) -> frozenset[MethodLabel] | None:
        return sampler.fill(buffer[chunk], stats[chunk], open_stream(key, start + chunk.start))

    if isinstance(workers, Executor):
        chunks = _partition_range(size, min(total_ns / _REMOTE_CHUNK_NS + 2, _MAX_REMOTE_CHUNKS))
        tasks = [(sampler, key, start + chunk.start, chunk.stop - chunk.start) for chunk in chunks]
        run_tasks(_sample_chunk, tasks, workers, copy_chunk)
    else:
        thread_count = resolve_thread_count(workers) if total_ns >= _MIN_THREADED_NS else 1
        min_chunk_count: float = 1
        if thread_count > 1:
            min_chunk_count = min(
                thread_count * _CHUNKS_PER_THREAD, max(thread_count, total_ns / _MIN_THREADED_NS)
            )
        chunks = _partition_range(
            size, min(max(total_ns / _LOCAL_CHUNK_NS, min_chunk_count), _MAX_LOCAL_CHUNKS)
        )
        run_tasks(fill_chunk, [(chunk,) for chunk in chunks], thread_count, record_labels)
    if not any(chunk_labels):
        return Batch(buffer, BatchInfo(stats, None))
    return Batch(
        buffer, BatchInfo(stats, frozenset(*(labels or sampler.get_labels()) for labels in chunk_labels))
    )


def _partition_range(size: int, chunk_count: float) -> list[slice]:
    count = min(size, math.ceil(chunk_count))
    return [slice(size * index // count, size * (index + 1) // count) for index in range(count)]
