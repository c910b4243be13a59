"""The provider APIs by name."""

from typing import Any, Protocol

from harness.wire import anthropic, chat, responses
from harness.wire.shapes import Reply, Said

SHAPE_ERRORS = (AttributeError, IndexError, KeyError, TypeError)
"""What reading JSON of an unexpected shape raises."""


class Api(Protocol):
    PATH: str

    def read_request(self, body: dict[str, Any]) -> list[Said]: ...
    def read_response(self, body: dict[str, Any]) -> Reply: ...
    def assemble(self, events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]: ...


APIS: dict[str, Api] = {"chat": chat, "responses": responses, "anthropic": anthropic}


def api_at(url: str) -> str | None:
    path = url.partition("?")[0].rstrip("/")
    return next((name for name, api in APIS.items() if path.endswith(api.PATH)), None)


def read_reply(api: str, response: Any) -> Reply:
    """`response` is a JSON body, or the list of a stream's events."""
    try:
        body, whole = APIS[api].assemble(response) if isinstance(response, list) else (response, True)
        reply = APIS[api].read_response(body)
    except SHAPE_ERRORS:
        return Reply(error=f"the response is not in the shape of the {api} API")
    for name in ("model", "finish", "fingerprint"):
        if not isinstance(getattr(reply, name), str):
            setattr(reply, name, None)
    if not whole:
        reply.finish = "cut"
    return reply
