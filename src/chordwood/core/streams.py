"""Random streams for kernels.

A call's `rng` yields one 256-bit key. Sample i uses a xoshiro256++ generator (Blackman and Vigna) seeded
from the key and i alone, so no sample depends on how a batch is partitioned or on which worker runs it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chordwood.errors import InputError
from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.jit.interrupts import check_interrupt
from chordwood.jit.intrinsics import multiply_high
from chordwood.utils.typing import UInt64Array, to_int64

# What `numpy.random.default_rng` accepts (SPEC 7).
type Seed = (
    int
    | np.integer
    | Sequence[int]
    | np.random.SeedSequence
    | np.random.BitGenerator
    | np.random.Generator
    | None
)
type Key = UInt64Array
# Four words of generator state, four of key, the next sample index, and the work since an interrupt check.
type Stream = UInt64Array
type XoshiroState = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

_KEY_OFFSET, _SAMPLE_INDEX_OFFSET, _WORK_OFFSET, _STREAM_WORDS = 4, 8, 9, 10
_KEY_SLICE = slice(_KEY_OFFSET, _SAMPLE_INDEX_OFFSET)
# Padding around words that one thread writes often, against false sharing.
CACHE_LINE_PADDING = 16
# 2⁶⁴ divided by the golden ratio: the increment of SplitMix64 and the multiplier of Fibonacci hashing.
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_WORK_PER_INTERRUPT_CHECK = np.uint64(1 << 21)

# Pilot runs use a fixed key, so that method selection depends on the graph and never on the seed.
PILOT_KEY = np.array([1, 2, 3, 4], np.uint64) * GOLDEN_GAMMA


def as_generator(rng: Seed) -> np.random.Generator:
    """Return the NumPy generator for an `rng` argument."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"rng must be None, a non-negative integer or a NumPy generator, not {rng!r}"
        ) from error


def make_key(rng: Seed) -> Key:
    """Derive a key from `rng`, advancing it if it is a generator."""
    return as_generator(rng).bit_generator.random_raw(4)


def open_stream(key: Key, sample_index: int = 0) -> Stream:
    """Return a stream whose first `begin_draw` starts sample `sample_index`."""
    padded_state = np.zeros(_STREAM_WORDS + 2 * CACHE_LINE_PADDING, np.uint64)
    stream = padded_state[CACHE_LINE_PADDING:-CACHE_LINE_PADDING]
    stream[_KEY_SLICE], stream[_SAMPLE_INDEX_OFFSET] = key, sample_index
    return stream


def open_chain_stream(key: Key, chain_index: int) -> Stream:
    """Return a seeded stream for one of several independent chains, which need no `begin_draw`."""
    stream = open_stream(key)
    counters = np.arange(4 * chain_index + 1, 4 * chain_index + 5, dtype=np.uint64)
    stream[:_KEY_OFFSET] = splitmix64(key + splitmix64(counters))
    return stream


def skip_samples(stream: Stream, sample_count: int) -> Stream:
    """Return a copy of `stream` that starts `sample_count` samples later."""
    return open_stream(stream[_KEY_SLICE], int(stream[_SAMPLE_INDEX_OFFSET]) + sample_count)


def derive_substream(stream: Stream, substream_index: int) -> Stream:
    """Return an independent stream at the same sample index."""
    key = splitmix64(stream[_KEY_SLICE] ^ splitmix64(np.full(4, substream_index + 1, np.uint64)))
    return open_stream(key, int(stream[_SAMPLE_INDEX_OFFSET]))


@jit_inline
def splitmix64(word: Any) -> Any:
    """Apply the SplitMix64 finalizer, a bijective hash of 64-bit words."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@jit_inline
def hash_counter(seed: np.uint64, counter: int) -> np.uint64:
    """Return word `counter` of a counter-based generator, which permits random access."""
    return splitmix64(seed + np.uint64(counter) * GOLDEN_GAMMA)


@jit_callee
def begin_draw(stream: Stream) -> None:
    """Seed the generator for the next sample."""
    sample_index = stream[_SAMPLE_INDEX_OFFSET]
    for index in range(4):
        stream[index] = hash_counter(stream[_KEY_OFFSET + index], 4 * to_int64(sample_index) + index)
    stream[_SAMPLE_INDEX_OFFSET] = sample_index + np.uint64(1)


@jit_inline
def record_work(stream: Stream, operation_count: int) -> None:
    """Count elementary operations, and check for Ctrl-C after every few million."""
    stream[_WORK_OFFSET] += np.uint64(operation_count)
    if stream[_WORK_OFFSET] >= _WORK_PER_INTERRUPT_CHECK:
        stream[_WORK_OFFSET] = 0
        check_interrupt()


@jit_inline
def load_state(stream: Stream) -> XoshiroState:
    """Return the generator state as a value, which a hot loop keeps in registers."""
    return stream[0], stream[1], stream[2], stream[3]


@jit_inline
def store_state(stream: Stream, state: XoshiroState) -> None:
    """Write back a state obtained from `load_state`."""
    stream[0], stream[1], stream[2], stream[3] = state


@jit_inline
def advance_xoshiro(state: XoshiroState) -> tuple[np.uint64, XoshiroState]:
    """Return 64 random bits and the next xoshiro256++ state."""
    s0, s1, s2, s3 = state
    total = s0 + s3
    word = ((total << np.uint64(23)) | (total >> np.uint64(41))) + s0
    s2, s3 = s2 ^ s0, s3 ^ s1
    return word, (s0 ^ s3, s1 ^ s2, s2 ^ (s1 << np.uint64(17)), (s3 << np.uint64(45)) | (s3 >> np.uint64(19)))


@jit_inline
def draw_random_bits(stream: Stream) -> np.uint64:
    """Return 64 random bits."""
    word, state = advance_xoshiro(load_state(stream))
    store_state(stream, state)
    return word


@jit_inline
def draw_index(stream: Stream, bound: int) -> int:
    """Return a uniform integer in `range(bound)`. Each probability is exact to within 2⁻⁶⁴."""
    return multiply_high(draw_random_bits(stream), bound)


@jit_inline
def bits_to_uniform(word: np.uint64) -> float:
    """Convert the high 53 bits of `word` to a float in [0, 1)."""
    return to_int64(word >> np.uint64(11)) * 2.0**-53


@jit_inline
def uniform(stream: Stream) -> float:
    """Return a uniform float in [0, 1)."""
    return bits_to_uniform(draw_random_bits(stream))
