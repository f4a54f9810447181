"""What every other folder builds on: types, tolerances, compilation, threads, rows and norms."""
