"""The terms in which a caller states a problem. Each keeps its arguments, and reads them when used.

Start at `algebra`.
"""
