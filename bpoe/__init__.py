"""Exact, fast tail risk: quantile, superquantile, bPOE and their minimisers."""

from bpoe._measures import Tail, bpoe, cvar, poe, quantile, superquantile, tail

__all__ = ["Tail", "bpoe", "cvar", "poe", "quantile", "superquantile", "tail"]
