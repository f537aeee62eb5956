"""Reading and writing graph files and data tables."""
