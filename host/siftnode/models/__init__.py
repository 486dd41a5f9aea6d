"""A trained model: its tables, its file, and running or exporting it on the host."""
