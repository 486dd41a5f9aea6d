"""Starts the node when the board boots."""
