"""Builds a trace from the outside: from a logged conversation, or from an agent's requests and responses."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from harness.protocols import reading
from harness.protocols.parsed import Parsed, Signatures
from harness.providers.registry import PROVIDERS
from harness.providers.shapes import Reply, Said
from harness.text import jsontext
from harness.trace import Arguments, Message, ModelCall, SideCall, System, ToolCall, ToolResult, Trace, User, id_ranges
from harness.tracing.authored import Authored
from harness.tracing.calls import NOT_SEEN, Calls
from harness.tracing.revisions import Revision, revision
from harness.tracing.steps import add_step
from harness.tracing.threads import Thread, Threads, identity
from harness.tracing.words import Span, excerpt, outside

_FINAL_TOOLS = re.compile(r"final_result(?:_\w+)?|final_answer|set_model_response")
_FINAL_KEYS = frozenset({"answer", "final_answer", "result", "output", "response", "reasoning"})
_PROMPT_CHARS = 60
_Key = tuple[str, str, str, int]


class Tracer:
    def __init__(self, signatures: Signatures | None = None, now: str | None = None) -> None:
        self.trace = Trace(now=now)
        self.signatures = dict(signatures or {})
        self.named_tools: set[str] = set()
        """Tools that a case mocks or expects, which are calls whatever their names."""
        self._answered_by: set[str] = set()
        self._threads = Threads()
        self._calls = Calls(self.trace)
        self._authored = Authored()
        self._by_text: dict[tuple[str, str], list[int]] = {}
        self._unread: list[str] = []
        self._exchanges = 0
        self._announced: tuple[str, int] | None = None
        self.background: str | None = None
        """The messages from before the first turn, as text."""
        self._background = ""
        self._last_answer: str | None = None

    def announce(self, text: str, attachments: int = 0) -> None:
        """A turn has been handed to the agent. It enters the trace after the system prompt, if that comes next."""
        self.admit_turn()
        self._announced = text, attachments

    def admit_turn(self) -> None:
        turn, self._announced = self._announced, None
        if turn and self.background:
            self.trace.add(System(text=self.background))
            self._background, self.background = self.background, None
        if turn:
            self._user(*turn)

    def _user(self, text: str, attachments: int = 0) -> int:
        turn = self.trace.add(User(text=text, attachments=attachments))
        self._by_text["user", text] = [turn.id]
        self.trace.stop = "unfinished"
        return turn.id

    def answer(self, text: str) -> None:
        self.admit_turn()
        # The agent went on from such a call with another prompt, in which we cannot tell its result from the rest.
        for call in self._calls.in_text(self._calls.running()):
            if self._threads.all and call.step < self.trace.events[-1].step and call.tool not in self.named_tools:
                self._calls.shown(call, NOT_SEEN)
        self.trace.add(Message(text=text))
        self.trace.stop, self._last_answer = "answered", None
        self._calls.end_turn()
        self._threads.keep_waiting(self._calls.waiting)

    def conversation(self, messages: list[Said]) -> Trace:
        """A whole logged conversation: each assistant message is a step."""
        prompts: dict[str, str] = {}
        for said in messages:
            if said.role == "assistant":
                self._logged_step(said)
                continue
            earlier = prompts.get(said.role, "") if self._calls.waiting else ""
            again = revision(earlier, said.text) if len(earlier) > _PROMPT_CHARS else None
            if again and again.is_rewrite and said.text != earlier:
                ids, spans = self._calls.written_into(again, self._calls.waiting, guess=True)
                self._attach(said, ids + self._context(again, spans))
            elif said.role == "system":
                self.trace.add(System(text=said.text))
            elif said.role == "user" and (said.text == earlier or self._is_nudge(said)):
                continue
            elif shown := self._shown(said, self._calls.waiting):
                self._attach(said, shown)
                continue
            elif said.role == "user" and self._ran_code():
                self._attach(said, [self.trace.add(System(text=said.text)).id])
            else:
                self._attach(said, [self._user(said.text)] if said.role == "user" else [])
            prompts[said.role] = said.text if said.role != "tool" else ""
        return self.trace

    def _is_nudge(self, said: Said) -> bool:
        """Words that come again before the agent has answered are its code's, such as "What next?"."""
        last = self.trace.events[-1] if self.trace.events else None
        return isinstance(last, ToolResult) and ("user", said.text) in self._by_text

    def _ran_code(self) -> bool:
        last = self.trace.events[-1] if self.trace.events else None
        return isinstance(last, ModelCall) and self._last_answer is None and reading.acts_in_code(last.text)

    def _attach(self, said: Said, ids: list[int]) -> None:
        """Note a message's images and files on the event that it became, and what cannot be read on the next step."""
        self._unread += said.unread if said.role != "assistant" else []
        for event in (self.trace.events[number] for number in ids[:1] if said.attachments):
            if isinstance(event, User | System | ToolResult):
                event.attachments = said.attachments

    def _logged_step(self, said: Said) -> None:
        saw = [[0, len(self.trace.events) - 1]] if self.trace.events else []
        parsed = self._step(ModelCall(saw=saw), said.as_reply())
        if parsed.answer is not None:
            self.answer(parsed.answer)
        elif parsed.own_observation and "\n" in said.text:
            # The model ran on to an answer of its own, and in a log that may be what the user got.
            self._last_answer = reading.parse_reply(Reply(_after_observation(said.text)), None, {}).answer

    def finish(self) -> Trace:
        """Close a trace whose answers are not known from elsewhere: the last reply in words is the answer."""
        if self._last_answer is not None:
            self.answer(self._last_answer)
        return self.trace

    def exchange(self, request: list[Said], reply: Reply, step: ModelCall, *, infer_turns: bool = False) -> Parsed:
        """One request and its response. Whatever in the request is new becomes events first.

        With `infer_turns`, new user messages are the user's turns; otherwise the caller reports the turns.
        """
        if self.trace.events:
            self.admit_turn()
        thread = self._threads.of(request, self._calls.running())
        keys = _keys(request)
        owed = request and request[-1].role == "tool" and self._calls.answered_by(request[-1], thread.waiting)
        new = {key: said for key, said in keys.items() if key not in thread.seen or (owed and said is request[-1])}
        self._read(request, new, thread, infer_turns)
        self.admit_turn()
        step.saw = id_ranges([number for key in keys for number in thread.seen[key]])
        if thread.parent:
            step.agent, step.parent = thread.parent.tool, thread.parent.id
        self._exchanges += 1
        parsed = self._step(step, reply)
        made = self.trace.events[step.id :]
        thread.request, thread.last_words = request, parsed.answer or reply.text
        thread.events += made
        thread.waiting += [call for call in self._calls.waiting if call.id > step.id]
        self._threads.replied(thread, spelt := identity(reply.text, reply.calls))
        self._by_text["assistant", spelt] = [event.id for event in made]
        if thread.parent is None:
            self._last_answer = parsed.answer
        return parsed

    def _read(self, request: list[Said], new: dict[_Key, Said], thread: Thread, infer_turns: bool) -> None:
        """Turn the messages that are new to a thread into events."""
        chat = any(
            said.role == "tool" or (said.role == "assistant" and self._echoes(said, thread)) for said in new.values()
        )
        prompts = dict(zip(new, thread.revisions(request, list(new.values())), strict=True))
        holder = _holder(new, prompts, thread, chat)
        for key, said in new.items():
            if said.role != "system":
                self.admit_turn()
            start, prompt = len(self.trace.events), prompts[key]
            ids, spans = (
                self._calls.written_into(prompt, thread.waiting, guess=said.role != "assistant" or not chat)
                if key == holder
                else ([], [])
            )
            if said.role == "assistant":
                ids += self._assistant(said, thread, infer_turns)
            elif ids:
                ids += self._context(prompt, spans)
            else:
                ids = self._message(said, prompt, thread, chat, infer_turns)
            thread.seen[key] = ids + thread.carried(prompt)
            thread.events += [event for event in self.trace.events[start:] if isinstance(event, System)]
            self._attach(said, ids)
            if len(self.trace.events) > start or ids:
                self._threads.keep_waiting(self._calls.waiting)
                self._threads.name_sub_agents(self._calls.results, bracketed=said.role == "tool")
            thread.events_of[said.text] = thread.seen[key]

    def _echoes(self, said: Said, thread: Thread) -> bool:
        """Whether it is a reply sent back as a message. One that grows from step to step is a scratchpad."""
        return bool(said.calls) or not thread.grows_into(said)

    def _assistant(self, said: Said, thread: Thread, infer_turns: bool) -> list[int]:
        known = self._by_text.get(("assistant", identity(said.text, said.calls)))
        if known is None:
            self._calls.take_ids(said, thread.waiting)
        if known is None and infer_turns and not self._exchanges:  # History from before the recording began.
            start = len(self.trace.events)
            self._logged_step(said)
            return list(range(start, len(self.trace.events)))
        return known or []

    def _message(self, said: Said, prompt: Revision, thread: Thread, chat: bool, infer_turns: bool) -> list[int]:
        known = self._by_text.get((said.role, said.text))
        waiting = self._calls.waiting if said.role == "tool" else thread.waiting
        follows_a_reply = said.role == "tool" or (said.role == "user" and chat and not (known or prompt.is_rewrite))
        if follows_a_reply and (shown := self._shown(said, waiting)):
            self._by_text["tool", said.text] = shown
            return shown
        if infer_turns and said.role == "user" and self._is_turn(said, thread, known is not None):
            self.finish()
            return [self._user(said.text if chat else self._written_by_code(prompt, []))]
        if known:
            return known
        if said.text and said.text in self._background:
            return []
        self._by_text[said.role, said.text] = ids = self._context(prompt, [])
        return ids

    def _is_turn(self, said: Said, thread: Thread, repeated: bool) -> bool:
        """In a log, a user message is the user's unless the agent is in the middle of its work."""
        if thread.inside or thread.waiting or self._is_nudge(said) or self._ran_code():
            return False
        last = self.trace.events[-1] if self.trace.events else None
        return not (repeated and not thread.request) and not (isinstance(last, ToolResult) and thread.rewrites(said))

    def _written_by_code(self, prompt: Revision, results: list[Span]) -> str:
        """What a model wrote is no evidence, but retrieved text beside it is."""
        spans = outside(prompt.in_context(), results)
        copied = [span for start, end in spans for span in self._authored.spans(prompt.text, start, end)]
        return excerpt(prompt.text, outside(spans, copied))

    def _context(self, prompt: Revision, results: list[Span]) -> list[int]:
        text = self._written_by_code(prompt, results)
        return [self.trace.add(System(text=text)).id] if text.strip() or not prompt.text else []

    def ends_the_turn(self, tool: str, args: Arguments) -> bool:
        """Whether calling the tool is a framework's way of giving the answer."""
        if tool in self.named_tools:
            return False
        return bool(_FINAL_TOOLS.fullmatch(tool)) or (tool == "submit" and _FINAL_KEYS.issuperset(args))

    def _step(self, step: ModelCall, reply: Reply) -> Parsed:
        parsed = reading.parse_reply(reply, None, self.signatures)
        step.unread, self._unread = list(dict.fromkeys(self._unread)) or None, []
        if final := [call for call in parsed.calls if self.ends_the_turn(call.tool, call.args)]:
            self._answered_by.update(word for call in final for word in (call.id, call.tool) if word)
            parsed.calls = [call for call in parsed.calls if call not in final]
            given = final[0].args
            parsed.answer = (
                None if parsed.calls else jsontext.as_text(next(iter(given.values())) if len(given) == 1 else given)
            )
        calls = add_step(self.trace, step, reply, parsed)
        self._calls.opened(calls, [text for text in (reply.text, parsed.kept) if text], in_text=not reply.calls)
        self._authored.add_step(step, calls, parsed.answer)
        self.trace.stop, self._last_answer = "unfinished", None
        return parsed

    def _shown(self, said: Said, waiting: list[ToolCall]) -> list[int]:
        """Record the tool results that a message shows to the model, and return their ids."""
        if said.role != "tool":
            return self._calls.observed(said.text, waiting)
        if (said.call_id or said.name) in self._answered_by and not any(c.call_id == said.call_id for c in waiting):
            return []
        call = self._calls.answered_by(said, waiting)
        if call is None and not self._threads.all:
            call = self.trace.add(ToolCall(tool=said.name or "unknown"))
        return [self._calls.shown(call, said.text, failed=said.failed)] if call else []

    def mocked(self, tool: str, args: Arguments, result: ToolResult) -> None:
        """A mock was called. It answers the model's call if there is one; otherwise the agent's code made it."""
        self.admit_turn()
        call = self._calls.meant(tool, args)
        result.args = None if args == call.args else args
        self._calls.add(call, result)

    def aside(self, call: SideCall) -> None:
        self.admit_turn()
        self.trace.add(call)

    def ran_unseen(self, tool: str) -> None:
        """A real tool runs. Unless a reply called it, its arguments and its result are not known."""
        if not any(call.tool == tool for call in self._calls.waiting):
            self._calls.add(self.trace.add(ToolCall(tool=tool)), ToolResult(value=NOT_SEEN, text=NOT_SEEN))

    def ran(self, tool: str, args: Arguments, text: str, failed: bool) -> None:
        """A real tool has returned. It answers the model's call if there is one; otherwise code made the call."""
        self.admit_turn()
        result = ToolResult(value=jsontext.as_value(text), text=text, fault="error" if failed else None)
        self._calls.add(self._calls.meant(tool, args), result)
        self._threads.name_sub_agents(self._calls.results, bracketed=True)


def _keys(request: list[Said]) -> dict[_Key, Said]:
    """What tells each message from the others, in this request and the next."""
    occurrences: Counter[tuple[str, str, str]] = Counter()
    keys = {}
    for said in request:
        same = (said.role, said.text, said.call_id or jsontext.inline([[c.name, c.id] for c in said.calls]))
        occurrences[same] += 1
        keys[(*same, occurrences[same])] = said
    return keys


def _holder(new: dict[_Key, Said], prompts: dict[_Key, Revision], thread: Thread, chat: bool) -> _Key | None:
    """The message that the agent wrote its latest results into, unless they come as messages of their own."""
    if not (thread.waiting and new) or any(said.role == "tool" or said.calls for said in new.values()):
        return None
    if chat:
        key, last = next(reversed(new.items()))
        return key if last.role == "assistant" or (last.role == "user" and prompts[key].is_rewrite) else None
    added = {key: excerpt(prompt.text, prompt.fresh) for key, prompt in prompts.items()}
    return max(new, key=lambda key: (thread.waiting[-1].tool in added[key], len(added[key])))


def _after_observation(text: str) -> str:
    lines = text.split("\n")
    last = max((i for i, line in enumerate(lines) if reading.observations(line)), default=len(lines))
    rest = "\n".join(lines[last + 1 :])
    return rest if reading.detect(rest, {}) != "tools" else ""


def trace_exchanges(exchanges: Iterable[tuple[str, dict[str, Any], Reply]]) -> Trace:
    """The trace of bare traffic, given as (API, request, reply)."""
    tracer = Tracer()
    for index, (api, request, reply) in enumerate(exchanges):
        tracer.exchange(PROVIDERS[api].read_request(request), reply, ModelCall(exchange=index), infer_turns=True)
    return tracer.finish()
