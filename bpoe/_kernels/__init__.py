"""Jitted loops over clean arrays: no validation and no Python objects."""
