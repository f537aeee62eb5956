"""Sampling the precision matrix of a decomposable graph from its hyper-inverse Wishart posterior."""

import math

from chordwood.core.streams import Stream, record_work
from chordwood.core.variates import sample_gamma, sample_normal
from chordwood.jit.decorators import jit_kernel
from chordwood.learning.models.gaussian import GaussianModel, factorize_scatter
from chordwood.utils.typing import BoolArray, FloatArray, IntArray


@jit_kernel
def sample_precision(
    model: GaussianModel,
    adjacency: BoolArray,
    order: IntArray,
    members: IntArray,
    vector: FloatArray,
    precision: FloatArray,
    stream: Stream,
) -> None:
    """Add the sample to the zero matrix `precision`. `members` and `vector` are scratch space.

    In `order`, the earlier neighbors of each column form a clique. The regressions of the columns on them are
    then independent, each normal-gamma, and each contributes one outer product.
    """
    for position in range(len(order)):
        last = 0
        for earlier in order[:position]:
            members[last] = earlier
            last += adjacency[order[position], earlier]
        members[last] = order[position]
        factorize_scatter(model, members, 0, last + 1)
        vector[last] = math.sqrt(
            2 * sample_gamma(stream, (model.posterior_strength + last) / 2) * model.factor[last, last]
        )
        for row in range(last - 1, -1, -1):
            vector[row] = sample_normal(stream) * math.sqrt(model.factor[row, row])
            for later in range(row + 1, last + 1):
                vector[row] -= model.factor[later, row] * vector[later]
        for row in range(last + 1):
            for column in range(last + 1):
                precision[members[row], members[column]] += vector[row] * vector[column]
        record_work(stream, position + last**3)
