"""The firmware of a node: sensor drivers, acquisition and the main loop."""
