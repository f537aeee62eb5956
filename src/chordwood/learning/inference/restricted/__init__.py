"""Gibbs sampling of decomposable graphs, forests and trees together with latent values."""
