"""One adapter for each peer, in a module named after it."""
