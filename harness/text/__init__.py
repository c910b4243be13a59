"""Text in any language: folding, JSON, patterns and secrets."""
