"""Seeded simulations whose truth is known."""
