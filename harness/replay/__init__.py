"""Cassettes, the live client and the loopback recorder."""
