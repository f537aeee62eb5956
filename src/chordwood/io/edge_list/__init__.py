"""Edge lists and adjacency matrices in tabular files."""
