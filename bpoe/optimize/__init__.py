"""The convex solver under every optimiser and SVM."""
