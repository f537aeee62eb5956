"""Rejection samplers for spanning forests."""
