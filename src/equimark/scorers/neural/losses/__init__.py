"""The losses of the multi-scale BERT paper, one per file."""
