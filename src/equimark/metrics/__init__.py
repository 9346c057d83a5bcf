"""Statistics that compare scores."""
