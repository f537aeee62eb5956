"""Numerical building blocks: extended-range floats, modular arithmetic, power series and statistics."""
