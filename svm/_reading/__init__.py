"""What a fitted model says: its losses, its bPOE, its disturbances and its equivalents."""
