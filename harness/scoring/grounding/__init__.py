"""The fabrication detector: checks each message to the user against what the agent had seen by then."""

from harness.scoring.grounding.detector import detect

__all__ = ["detect"]
