"""A trace kept as JSON until something reads it. Most traces of a large run are only ever written out."""

from typing import Any

from harness.results.run import Result
from harness.text import jsontext
from harness.trace import Trace


class PackedTrace(Trace):
    def __init__(self, trace: Trace) -> None:
        self.json, self.stop, self.now = jsontext.dumps(trace), trace.stop, trace.now

    def __getattr__(self, name: str) -> Any:
        if name != "events":
            raise AttributeError(name)
        self.events = Trace.from_dict(jsontext.loads(self.json)).events
        return self.events


def result_json(result: Result) -> bytes:
    trace = result.trace
    if not isinstance(trace, PackedTrace):
        return jsontext.dumps(result)
    rest = {key: value for key, value in vars(result).items() if key != "trace"}
    if "events" in vars(trace):  # Unpacked, and so perhaps changed.
        return jsontext.dumps({**rest, "trace": Trace(trace.events, trace.stop, trace.now)})
    return b'%b,"trace":%b}' % (jsontext.dumps(rest)[:-1], trace.json)
