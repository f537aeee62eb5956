"""The kernel of each model. `compute_edge_delta(model, cache, set_size)` returns the score delta of edge uv.

The delta is f(C+u+v) - f(C+u) - f(C+v) + f(C), where `cache.vertices` lists the `set_size` common neighbors
C, then u and v. The kernel records its own cost, and may overwrite u and v.
"""

from chordwood.jit.decorators import dispatch_by_type
from chordwood.learning.models.block_gaussian import BlockGaussianModel, compute_block_delta
from chordwood.learning.models.discrete import DiscreteModel, compute_discrete_delta
from chordwood.learning.models.gaussian import GaussianModel, compute_gaussian_delta

compute_edge_delta = dispatch_by_type(
    {
        GaussianModel: compute_gaussian_delta,
        BlockGaussianModel: compute_block_delta,
        DiscreteModel: compute_discrete_delta,
    }
)
