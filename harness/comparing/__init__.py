"""Pairing, statistics and the gate."""
