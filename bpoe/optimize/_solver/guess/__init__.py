"""The methods that come near a small program's optimum. `guesses` chooses among them."""
