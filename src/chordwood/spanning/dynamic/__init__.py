"""Dynamic forest data structures and the down-up walk that runs on them."""
