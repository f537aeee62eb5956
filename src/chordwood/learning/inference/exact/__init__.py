"""The exact posterior over decomposable graphs, by dynamic programming over subsets."""
