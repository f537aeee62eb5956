"""The posterior over decomposable graphs, by parallel tempering."""
