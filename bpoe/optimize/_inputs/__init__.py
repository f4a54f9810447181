"""From an optimiser's arguments to `Scenarios` and a `Region`."""
