"""Posteriors over forests and trees."""
