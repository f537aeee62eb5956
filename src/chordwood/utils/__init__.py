"""Helpers with no knowledge of graphs: validation, text, caching, array types and progress bars."""
