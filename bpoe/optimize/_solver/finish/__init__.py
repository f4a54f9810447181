"""The methods that make a guess exact. `finishes` chooses among them."""
