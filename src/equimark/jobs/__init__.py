"""One module for each thing that a user asks for: a request goes to its `run`, and a result comes back."""
