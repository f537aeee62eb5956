"""The exact recursive sampler of chordal graphs."""
