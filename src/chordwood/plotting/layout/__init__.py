"""Vertex and label placement."""
