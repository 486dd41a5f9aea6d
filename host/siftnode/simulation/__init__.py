"""Stand-ins for a machine, a sensor and a board."""
