"""Recognition, counting and sampling of chordal graphs."""
