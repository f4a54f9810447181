"""The non-convex range: screening of starts, DCA, and the global search."""
