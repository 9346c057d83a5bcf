"""Scorers that need the [neural] extra. torch is imported nowhere else."""
