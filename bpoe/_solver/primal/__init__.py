"""The primal engine."""
