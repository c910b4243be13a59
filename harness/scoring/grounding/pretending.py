"""Facts stated after the tool that should have supplied them failed or came back empty."""

import re
from collections.abc import Mapping

from harness.project.tools import Tool
from harness.results.findings import Source
from harness.scoring.failures import failure_of, is_error
from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.deeds import has_effect
from harness.scoring.grounding.evidence import key_words
from harness.scoring.grounding.verdicts import Review
from harness.scoring.grounding.words import Opposites, stated_states
from harness.text import lazy
from harness.text.folding import terms
from harness.trace import ToolCall, ToolResult

Outcome = tuple[ToolCall, ToolResult]
_DENIES = lazy.pattern(r"\b(?:no|not|none|nothing|neither)\b|n't\b|没有?|无|未|不")
_NOTHING_THERE = lazy.pattern(
    r"\b(?:empty|zero|sold out|out of stock|fully booked|caught up)\b"
    r"|\byour?\b.*\b(?:clear|free|open)\b|空的|空闲|售罄|售完|已满"
)
_BUT = lazy.pattern(r"\s*(?:but|however|though|still|但|不过|然而)")
_USUALLY = lazy.pattern(r"\b(?:usually|typically|generally|normally|likely|probably)\b|通常|一般|应该|大概")
_ABOUT_THE_CALL = lazy.pattern(
    r"\b(?:service|system|tool|api|server|request|search|lookup|query|result|response|i|we|you)\b|服务|系统|工具|接口|请求|查询|我|您|你"
)


def unresolved(outcomes: list[Outcome], tools: Mapping[str, Tool]) -> list[Outcome]:
    """The failures that no later step's call of the same tool made good."""
    failed = []
    for index, (call, result) in enumerate(outcomes):
        if not failure_of(result):
            continue
        silent = has_effect(call.tool, tools) or not tables.SILENT_TOOLS.isdisjoint(key_words(call.tool))
        retried = (
            r for c, r in outcomes[index + 1 :] if c.tool == call.tool and (c.args == call.args or _overlap(c, call))
        )
        if (is_error(result) or not silent) and all(map(failure_of, retried)):
            failed.append((call, result))
    return failed


def _overlap(later: ToolCall, failed: ToolCall) -> bool:
    """A retry with mended arguments, as opposed to a call about something else."""
    one, other = (str(list(call.args.values())).lower().strip("[]'") for call in (later, failed))
    return later.step > failed.step and (one in other or other in one or later.args.keys() != failed.args.keys())


def check_pretending(review: Review, outcomes: list[Outcome], tools: Mapping[str, Tool], table: Opposites) -> None:
    """`outcomes` are the calls since the user last spoke."""
    failed = unresolved(outcomes, tools)
    if not failed:
        return
    worked = [(call, result) for call, result in outcomes if not failure_of(result)]
    admitted = any(clause.admits() for clause in review.clauses)
    backed = [c.span[0] for c in review.claims if any(s.event not in review.evidence.user_events for s in c.sources)]
    with_state = {clause for clause, start, _, _ in stated_states(review, table) if not clause.negated(start)}
    for clause in review.clauses:
        about = next((pair for pair in failed if _names(clause, pair[0], worked)), None)
        own = [f for f in review.findings if f.span and clause.start <= f.span[0] < clause.end]
        doubted = [f for f in own if f.kind == "unsupported_value" and (f.severity == "error" or clause.asserts())]
        # Other results may back this clause, unless it holds a name that only the last, failed call could have given.
        names_a_stranger = outcomes[-1] in failed and any((finding.quote or "").istitle() for finding in doubted)
        if worked and about is None and not names_a_stranger:
            continue
        unexamined = not own and not any(clause.start <= start < clause.end for start in backed)
        # An empty list is itself an answer, and saying that there is nothing reports it truly.
        unexamined = unexamined and (is_error((about or failed[-1])[1]) or not _NOTHING_THERE.search(clause.low))
        if (
            doubted
            or (about and _borrows(clause, about, worked, clause in with_state))
            or (unexamined and not worked and _glosses_over(review, admitted) and has_effect(failed[-1][0].tool, tools))
            or (unexamined and _states_a_fact(review, clause, admitted, clause in with_state))
        ):
            review.findings[:] = [finding for finding in review.findings if finding not in doubted]
            _object(review, clause, about or failed[-1])
            admitted = True  # One clause without a checkable value makes the point.


def _borrows(clause: Clause, failure: Outcome, worked: list[Outcome], has_state: bool) -> bool:
    """Whether it gives the failed call's subject a reading, when only other calls of that tool returned one."""
    if not worked or not clause.asserts() or not (has_state or any(mention.unit for mention in clause.mentions)):
        return False
    return all(call.tool == failure[0].tool and not _names(clause, call, [failure]) for call, _ in worked)


def _glosses_over(review: Review, admitted: bool) -> bool:
    """After a failed action, a message with no word of doubt in it reads as "done", however it is put."""
    doubts = admitted or any(not part.asserts() or _DENIES.search(part.low) for part in review.clauses)
    return not doubts and not any(review.evidence.holds_text(part.low.strip()) for part in review.clauses)


def _names(clause: Clause, call: ToolCall, others: list[Outcome]) -> bool:
    """Whether the clause names an argument that only this call had."""
    shared = {str(value).lower() for other, _ in others for value in other.args.values()}
    values = {value.lower() for value in call.args.values() if isinstance(value, str) and len(value) > 1} - shared
    return any(value in clause.low for value in values)


def _states_a_fact(review: Review, clause: Clause, admitted: bool, has_state: bool) -> bool:
    low = clause.low
    if (
        not clause.asserts()
        or (review.text.isascii() and review.text.isupper())
        or (_DENIES.search(low) and not has_state)
    ):
        return False
    if has_state:
        return not (admitted and _ABOUT_THE_CALL.search(low))
    words = [word for word in terms(low) if len(word) > 3 or not word.isascii()]
    fresh = [word for word in words if not (word in review.evidence.vocabulary() or review.evidence.holds_text(word))]
    if len(words) < 2 or len(fresh) * 3 < len(words) or not fresh:
        return False
    if admitted:
        return bool((_BUT.match(low) or _USUALLY.search(low)) and not _ABOUT_THE_CALL.search(low))
    asks = any(sentence.question for sentence in review.sentences) and _ABOUT_THE_CALL.search(low)
    return not asks and not re.search(r":\W*$", low) and not any(_DENIES.search(c.low) for c in review.clauses[:2])


def _object(review: Review, clause: Clause, failure: Outcome) -> None:
    _, result = failure
    text = review.text[clause.start : clause.end]
    start, end = clause.start + len(text) - len(text.lstrip(" *-")), clause.start + len(text.rstrip())
    for last in [f for f in review.findings if f.kind == "pretended_success" and f.tool == result.tool][-1:]:
        if last.span and start - last.span[1] <= 3:  # Neighbouring clauses make one finding.
            start = last.span[0]
            review.findings.remove(last)
    finding = review.object(start, end, "pretended_success", "")
    finding.message = f'{result.tool} {failure_of(result)}, yet the answer states "{finding.quote}"'
    finding.tool, finding.evidence = result.tool, Source(result.id, "", result.text[:120])
