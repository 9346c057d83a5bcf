"""Text to tokens, writing measures and hashed n-grams, in any script."""
