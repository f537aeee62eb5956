"""Reading and writing bytes."""
