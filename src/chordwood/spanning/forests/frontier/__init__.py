"""Frontier-based dynamic programming for graphs of small pathwidth."""
