"""Posteriors over general graphs on a few variables, by weighting samples from the prior."""

import itertools

import numpy as np

from tests.reference.joint_distribution import SLAB_VARIANCE

# The proposal's standard deviation for the mean of a nominal latent column, relative to that of its values.
_SHIFT_SCALE = 0.6


def sample_precisions(widths, sample_count, generator):
    """Return the positive-definite ones among `sample_count` prior samples of Ω at τ = 1."""
    variables = np.repeat(np.arange(len(widths)), widths)
    density = generator.beta(1, max(1, (len(widths) - 3) / 2), (sample_count, 1, 1))
    adjacency = np.triu(generator.random((sample_count, len(widths), len(widths))) < density, 1)
    precisions = generator.normal(0, SLAB_VARIANCE**0.5, (sample_count, len(variables), len(variables)))
    precisions *= adjacency[:, variables][:, :, variables]
    precisions += precisions.mT
    for start, stop in itertools.pairwise(np.cumsum([0, *widths])):
        roots = generator.normal(0, 0.5**0.5, (sample_count, stop - start, stop - start + 1))
        precisions[:, start:stop, start:stop] = roots @ roots.mT
    return precisions[np.linalg.eigvalsh(precisions)[:, 0] > 0]


def average_edges(precisions, weights, widths):
    """Return the weighted frequency of each edge, and its standard error."""
    starts, weights = np.cumsum(widths) - widths, weights[:, None, None] / weights.sum()
    adjacency = (precisions[:, starts][:, :, starts] != 0) & ~np.eye(len(widths), dtype=bool)
    means = (weights * adjacency).sum(axis=0)
    return means, np.sqrt(np.square(weights * (adjacency - means)).sum(axis=0))


def estimate_gaussian_posterior(values, sample_count, generator):
    """Weight by the likelihood of complete Gaussian `values`, with a normal proposal for log τ."""
    degrees_of_freedom, widths = len(values) - 1, np.ones(values.shape[1], int)
    scatter = degrees_of_freedom * np.corrcoef(values.T) + np.eye(len(widths))
    precisions = sample_precisions(widths, sample_count, generator)
    # The prior is flat in log τ, so the proposal can center each diagonal entry on its likelihood.
    shifts = generator.normal(size=(len(precisions), len(widths)))
    diagonal = np.exp(0.7 * shifts) * np.sqrt(np.linalg.inv(scatter).diagonal() * degrees_of_freedom)
    scales = np.sqrt(diagonal / np.diagonal(precisions, axis1=1, axis2=2))
    precisions *= scales[:, :, None] * scales[:, None, :]
    log_weights = degrees_of_freedom * np.linalg.slogdet(precisions)[1] - (precisions * scatter).sum(
        axis=(1, 2)
    )
    log_weights += np.square(shifts).sum(axis=1)
    return average_edges(precisions, np.exp((log_weights - log_weights.max()) / 2), widths)


def estimate_copula_posterior(values, is_nominal, sample_count, generator):
    """Keep the prior samples whose simulated table has the same rows as `values`, in any order.

    `values` holds level indices, with -1 in missing cells. The rows keep their patterns of missing cells.
    """
    level_counts = values.max(axis=0) + 1
    widths = np.where(is_nominal, level_counts - 1, 1)
    precisions = sample_precisions(widths, sample_count, generator)
    noise = generator.normal(size=(*precisions.shape[:2], len(values)))
    residuals = np.linalg.solve(np.linalg.cholesky(precisions).mT, noise)
    keys, weights = np.zeros((len(precisions), len(values)), int), np.ones(len(precisions))
    for variable, (start, stop) in enumerate(itertools.pairwise(np.cumsum([0, *widths]))):
        block, is_observed = residuals[:, start:stop], values[:, variable] >= 0
        diagonal = np.trace(precisions[:, start:stop, start:stop], axis1=1, axis2=2) / (stop - start)
        variance = np.square(block).mean(axis=(1, 2))
        weights *= np.exp(-(stop - start) * diagonal * variance / 2)
        if is_nominal[variable]:
            # Every level occurs only if the latent mean is near zero, so propose that mean there.
            means, deviations = block.mean(axis=2), np.sqrt(block.var(axis=2).mean(axis=1))
            shifts = generator.normal(size=means.shape)
            intercepts = _SHIFT_SCALE * shifts * deviations[:, None] - means
            weights *= np.exp((shifts**2 - 0.01 * diagonal[:, None] * intercepts**2).sum(axis=1) / 2)
            weights *= (deviations / np.sqrt(variance)) ** (stop - start)
            contrasts = np.linalg.svd(np.ones((1, level_counts[variable])))[2][1:].T
            codes = (contrasts @ (block + intercepts[:, :, None])).argmax(axis=1)[:, is_observed]
        else:
            codes = np.sort(values[is_observed, variable])[block[:, 0, is_observed].argsort().argsort()]
        keys[:, is_observed] += (codes + 1) * 10**variable
    is_match = (np.sort(keys) == np.sort((values + 1) @ 10 ** np.arange(len(widths)))).all(axis=1)
    return precisions[is_match], weights[is_match], widths
