"""The user's files: agent.toml, prompts, tools, cases and waivers."""
