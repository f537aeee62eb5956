"""Validation and encoding of the input table."""
