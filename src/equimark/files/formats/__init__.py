"""From bytes to a table of text: one module for each format."""
