"""Coupling from the past for spanning forests."""
