"""Output files, terminal tables and messages."""
