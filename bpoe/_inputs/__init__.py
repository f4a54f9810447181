"""The one place where a caller's arguments become clean arrays and labels."""
