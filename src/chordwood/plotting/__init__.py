"""Matplotlib plots of graphs and edge probabilities."""
