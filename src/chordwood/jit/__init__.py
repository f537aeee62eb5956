"""The only package that imports Numba: decorators, the compilation cache and compiler extensions."""
