"""Makes traces from logs, and reads a project out of git."""
