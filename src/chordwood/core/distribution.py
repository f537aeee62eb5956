"""The base class of all graph distributions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import numpy as np

from chordwood.core.batch import Batch, run_batch, run_chain, stream_batches
from chordwood.core.estimate import Estimate, Guarantee, get_weakest_guarantee
from chordwood.core.sampler import Algorithm, MarkovChain, Sampler
from chordwood.core.samples import Provenance, Samples
from chordwood.core.streams import Seed, as_generator, make_key
from chordwood.core.workers import Workers, validate_workers
from chordwood.errors import InputError
from chordwood.graph.convert import GraphLike
from chordwood.utils.typing import IntArray
from chordwood.utils.validation import require_choice, require_integer

_WORDS_PER_BATCH = 1 << 22
_MAX_THIN = 2**63 - 1


class Distribution[SamplesType: Samples, Method: str, Move: str](ABC):
    """A probability distribution over graphs. It is picklable and caches its tables on first use.

    Attributes:
        methods: The values of `method` other than `"auto"`.
        moves: The values of `move` other than `"auto"`.
    """

    methods: ClassVar[tuple[str, ...]]
    moves: ClassVar[tuple[str, ...]]

    def sample(
        self,
        size: int = 1,
        *,
        method: Method | Literal["auto"] = "auto",
        exact: bool = False,
        rng: Seed = None,
        workers: Workers = None,
        progress: bool = False,
    ) -> SamplesType:
        """Generate independent samples.

        The samples depend only on the arguments, the seed and the version, never on `workers`. With a
        named method, the first k samples do not depend on `size`.

        Args:
            size: The number of samples.
            method: One of `methods`, or `"auto"` for the fastest exact or certified method.
            exact: Use exact methods only.
            rng: A seed or a NumPy generator.
            workers: The maximum number of threads (None or -1 for all cores), or any
                `concurrent.futures.Executor`, such as Dask's.
            progress: Show a progress bar on standard error.
        """
        size = require_integer("size", size)
        sampler = self._resolve_sampler(size, method, exact, workers)
        return self._wrap_batch(sampler, run_batch(sampler, size, make_key(rng), workers, progress))

    def batches(
        self,
        size: int,
        *,
        batch_size: int | None = None,
        method: Method | Literal["auto"] = "auto",
        exact: bool = False,
        rng: Seed = None,
        workers: Workers = None,
        progress: bool = False,
    ) -> Iterator[SamplesType]:
        """Yield the samples of `sample` in constant memory, `batch_size` at a time (default: about 16 MB)."""
        size = require_integer("size", size)
        sampler = self._resolve_sampler(size, method, exact, workers)
        if batch_size is None:
            batch_size = max(2, _WORDS_PER_BATCH // (sampler.width + 2))
        batch_size = require_integer("batch_size", batch_size, 1)
        batches = stream_batches(sampler, size, batch_size, make_key(rng), workers, progress)
        return (self._wrap_batch(sampler, batch) for batch in batches)

    def mcmc(
        self,
        size: int,
        *,
        move: Move | Literal["auto"] = "auto",
        thin: int | None = None,
        start: GraphLike | None = None,
        rng: Seed = None,
        workers: Workers = None,
        progress: bool = False,
        **move_options: Any,
    ) -> SamplesType:
        """Record states of one Markov chain whose stationary distribution is this one.

        Args:
            size: The number of states.
            move: One of `moves`, or `"auto"`. The class docstring describes them.
            thin: The number of steps before each recorded state. The default is one sweep.
            start: The initial state, such as `samples[-1]`. The default is an independent sample.
            rng: A seed or a NumPy generator.
            workers: As for `sample`. One chain is sequential, so it runs on the calling thread.
            progress: Show a progress bar on standard error.
            **move_options: `keep_simplicial_count`, for `ChordalGraphs`.
        """
        size, generator = require_integer("size", size), as_generator(rng)
        thin = None if thin is None else min(require_integer("thin", thin, 1), _MAX_THIN)
        validate_workers(workers)
        require_choice("move", move, ("auto", *self.moves))
        chain = self._create_chain(move, thin, start, generator, **move_options)
        return self._wrap_batch(chain, run_chain(chain, size, make_key(generator), progress))

    @abstractmethod
    def count(self, *, workers: Workers = None) -> int:
        """Return the number of graphs in the support. Weights matter only in that zero excludes an edge."""

    @abstractmethod
    def log_partition(self, *, rng: Seed = None, workers: Workers = None, progress: bool = False) -> Estimate:
        """Return the natural logarithm of the total weight of the support."""

    @abstractmethod
    def edge_probabilities(
        self, *, rng: Seed = None, workers: Workers = None, progress: bool = False
    ) -> Estimate:
        """Return the probability that a sample contains each edge."""

    def _resolve_sampler(self, size: int, method: str, exact: bool, workers: Workers) -> Sampler:
        validate_workers(workers)
        sampler = self._create_sampler(require_choice("method", method, ("auto", *self.methods)), size, exact)
        if exact and sampler.guarantee != Guarantee.EXACT:
            raise InputError(f"method {sampler.method!r} is {sampler.guarantee}, not exact; omit exact=True")
        return sampler

    def _wrap_batch(self, algorithm: Algorithm, batch: Batch) -> SamplesType:
        stats, labels = batch.info
        if labels:
            method = "+".join(sorted({label.method for label in labels}, key=self.methods.index))
            provenance = Provenance(method, get_weakest_guarantee(*(label.guarantee for label in labels)))
        else:
            named_stats = frozendict({algorithm.stat_name: stats} if algorithm.stat_name else {})
            provenance = Provenance(algorithm.method, algorithm.guarantee, named_stats)
        return self._create_samples(batch.buffer, provenance)

    @abstractmethod
    def _create_sampler(self, method: str, size: int, exact: bool) -> Sampler:
        """Set up a named method, or select one for `"auto"`."""

    @abstractmethod
    def _create_chain(
        self, move: str, thin: int | None, start: GraphLike | None, generator: np.random.Generator
    ) -> MarkovChain:
        """Set up a chain for a validated `move`, which may be `"auto"`."""

    @abstractmethod
    def _create_samples(self, buffer: IntArray, provenance: Provenance) -> SamplesType:
        """Wrap a buffer in the layout that this distribution's algorithms write."""
