"""Cases derived by breaking one tool at a time."""
