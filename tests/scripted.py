"""A scripted model behind a real loopback HTTP server. Nothing here is a real model's output."""

import contextlib
import itertools
import json
import socket
import struct
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# As a provider's do, or two recordings of the same second could be taken for one.
_REPLIES = itertools.count(100_000)
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Raw:
    """A response given byte for byte. `fault` is "reset", "stall" or "cut". `packet` is the size of its chunks."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    fault: str | None = None
    packet: int | None = None


def call(tool, call_id="c1", **args):
    return {
        "id": call_id,
        "type": "function",
        "function": {"name": tool, "arguments": json.dumps(args, ensure_ascii=False)},
    }


def calls(*items):
    return {"role": "assistant", "content": None, "tool_calls": list(items)}


def stream(*events, done=True):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n" * done
    return Raw(body, headers={"Content-Type": "text/event-stream"})


def chunk(finish=None, **delta):
    return {"model": "scripted", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def weather_model(request):
    """Looks up the user's last word, then reports the result. A prompt that says BREAK makes it guess for that city."""
    messages = request["messages"]
    city = next(m["content"] for m in reversed(messages) if m["role"] == "user").split()[-1]
    if f"BREAK {city} " in messages[0]["content"] + " ":
        return f"It is 99 degrees in {city}."
    if messages[-1]["role"] != "tool":
        return calls(call("get_weather", city=city))
    result = json.loads(messages[-1]["content"]) if messages[-1]["content"].endswith("}") else {}
    return f"It is {result['temp']} degrees in {city}." if "temp" in result else "I couldn't get the weather."


class ScriptedModel(ThreadingHTTPServer):
    """`script` is a function of the request, or a list of replies to give in order.

    `routes` has other functions, each for the paths that hold its key.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, script=weather_model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.delay, self.model = script, 0, "scripted"
        self.requests, self.bodies, self.headers, self.paths, self.routes = [], [], [], [], {}
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        """Quiet."""

    def do_POST(self):
        server = self.server
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = {} if sent.startswith(b"grant_type=") else json.loads(sent or "{}")
        server.bodies.append(sent)
        server.requests.append(request)
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        server.paths.append(self.path)
        script = next((script for part, script in server.routes.items() if part in self.path), server.script)
        reply = script(request) if callable(script) else script.pop(0)
        time.sleep(server.delay)
        if not isinstance(reply, Raw):
            message = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            reply = Raw(
                {
                    "id": f"reply-{next(_REPLIES)}",
                    "object": "chat.completion",
                    "model": server.model,
                    "choices": [choice],
                    "usage": USAGE,
                }
            )
        self._send(reply)

    do_GET = do_POST

    def _send(self, reply):
        self.close_connection = reply.fault is not None
        if reply.fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return
        if reply.fault == "stall":
            time.sleep(1.5)
            return
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        length = len(body) + 50 * (reply.fault == "cut")
        framing = {"Transfer-Encoding": "chunked"} if reply.packet else {"Content-Length": length}
        if reply.packet:
            packets = [body[start : start + reply.packet] for start in range(0, len(body), reply.packet)]
            body = b"".join(b"%x\r\n%s\r\n" % (len(packet), packet) for packet in [*packets, b""])
        for name, value in {"Content-Type": "application/json", **framing, **reply.headers}.items():
            for one in value if isinstance(value, list) else [value]:
                self.send_header(name, str(one))
        with contextlib.suppress(OSError):
            self.end_headers()
            self.wfile.write(body)
