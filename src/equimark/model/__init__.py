"""A trained model and its folder. It knows nothing of training."""
