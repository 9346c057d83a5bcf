"""What is particular to the downloads of learning platforms."""
