"""The distribution of weighted spanning trees."""
