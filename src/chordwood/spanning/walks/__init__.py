"""Spanning tree samplers based on random walks."""
