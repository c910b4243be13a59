"""Reads the messages back out of English that was stored with no ids."""


def recognised(text: str) -> str:
    return text
