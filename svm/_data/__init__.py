"""From a user's rows and labels to two-class problems, and from their fits back to many classes."""
