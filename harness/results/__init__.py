"""A scored run and its file."""
