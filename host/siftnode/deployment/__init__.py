"""Putting a node on a board, and recording from it."""
