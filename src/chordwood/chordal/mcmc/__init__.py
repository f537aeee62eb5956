"""Markov chains on chordal graphs."""
