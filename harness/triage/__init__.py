"""Root causes of failures, and new cases from logs."""
