"""Algorithms that compute or sample the posterior over graphs."""
