"""Stands for your own package. It knows nothing of the harness."""
