"""From essays and marks to a trained model."""
