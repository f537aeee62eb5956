"""Sparse elimination of the graph Laplacian."""
