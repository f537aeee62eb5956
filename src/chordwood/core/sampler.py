"""The interfaces between algorithms and the batch runner."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from chordwood.core.estimate import Guarantee
from chordwood.core.streams import Stream
from chordwood.utils.typing import IntArray


class MethodLabel(NamedTuple):
    method: str
    guarantee: Guarantee


class Algorithm:
    """The attributes that samplers and chains share.

    Attributes:
        method: The public name.
        guarantee: The guarantee of its samples.
        stat_name: The name of the count that it reports for each sample, if any.
        width: The number of 32-bit words that store one sample.
        cost: Estimated nanoseconds per sample, derived from operation counts and never from a clock.
    """

    method: str
    guarantee: Guarantee
    stat_name: str | None = None
    width: int
    cost: float

    def get_labels(self) -> frozenset[MethodLabel]:
        """Return the label of samples that this algorithm produced alone."""
        return frozenset([MethodLabel(self.method, self.guarantee)])


class Sampler(Algorithm, ABC):
    """A source of independent samples. It is stateless and picklable, and `fill` is thread-safe."""

    guarantee = Guarantee.EXACT

    @abstractmethod
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> frozenset[MethodLabel] | None:
        """Write one sample to each int32 row of `buffer` and its count to `stats`, each after `begin_draw`.

        Returns:
            None, unless the sampler delegated to others. It then returns the labels of all methods that
            contributed, and `stats` is discarded, since their counts are not comparable.
        """


class MarkovChain(Algorithm, ABC):
    """A source of correlated samples. It is stateful, so it is advanced in order on one thread."""

    guarantee = Guarantee.MONTE_CARLO

    @abstractmethod
    def record_states(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        """Continue the chain, and write the next recorded state to each row of `buffer`."""
