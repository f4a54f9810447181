"""The two-class problems: their data, their convex forms, and the ends of their convex range."""
