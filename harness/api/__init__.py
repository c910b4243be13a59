"""The verbs. The package root exports the public ones lazily."""
