"""The `Graph` class, conversion from other libraries, and basic graph algorithms."""
