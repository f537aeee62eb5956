"""Bayesian structure learning of undirected graphical models."""
