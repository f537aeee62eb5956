"""Gibbs sampling of general graphs and precision matrices under a spike-and-slab prior."""
