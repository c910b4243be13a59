"""Makes traces by running agents. Never scores."""
