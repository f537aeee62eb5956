"""Markov chains on spanning forests."""
