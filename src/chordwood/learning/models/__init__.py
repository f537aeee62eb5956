"""Likelihood models."""
