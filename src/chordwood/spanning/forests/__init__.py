"""The distribution of weighted spanning forests."""
