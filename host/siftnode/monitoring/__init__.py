"""Watching nodes: their ports, their state, and the log, MQTT and Prometheus that follow it."""
