"""Reaching beyond a sample, with a generalised Pareto law for what exceeds a threshold."""
