"""Text and HTML rendering of a posterior."""
