"""The four measures and `tail`: as functions, and of sorted samples, windows and groups."""
