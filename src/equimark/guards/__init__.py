"""Checks on an essay that raise named flags."""
