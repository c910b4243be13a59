"""Two variants side by side."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import Any

from harness.comparing import edits
from harness.comparing.figures import Figures, ScoreChange, TagSlice, figures, score_change
from harness.comparing.ledger import Ledger, same_replies
from harness.comparing.losses import Loss, losses_of
from harness.comparing.models import model_warnings
from harness.comparing.pairing import CHANGES, Pair, Rescored, pair_cases, verdicts
from harness.comparing.preference import Preference
from harness.comparing.steering import Marked, steered_by_code
from harness.comparing.values import Scale, ValueChange, collapses, value_change
from harness.messages import joined, msg
from harness.project.config import ModelSettings
from harness.providers import rates
from harness.results.figures import mean, total
from harness.results.findings import SCORES, beyond
from harness.results.records import VariantRecord
from harness.results.result import Result
from harness.results.run import Run
from harness.text import jsontext
from harness.trace import ModelCall, SideCall, System

COMPARISON_FORMAT = 1


@dataclass
class Comparison:
    """Each run holds one variant. Rates and costs are over the cases that both sides could score."""

    a: Run
    b: Run
    a_name: str
    b_name: str
    notes: list[str] = field(default_factory=list)
    preference: Preference | None = None
    rescored: dict[str, Rescored] = field(default_factory=dict)
    usual: dict[str, Pair] = field(default_factory=dict)

    @cached_property
    def pairs(self) -> list[Pair]:
        return pair_cases(self.a, self.b, self.rescored, self.usual)

    @cached_property
    def by_case(self) -> dict[str, Pair]:
        return {pair.case: pair for pair in self.pairs}

    @cached_property
    def losses(self) -> dict[str, list[Loss]]:
        return {case: [loss for loss in found if loss.kind != "standing"] for case, found in self.charges.items()}

    @cached_property
    def charges(self) -> dict[str, list[Loss]]:
        """Each case's losses, standing ones too, before any waiver."""
        was, now = (
            {t["name"]: t.get("side_effect") for t in v.get("tools") or ()} for v in (self.a_variant, self.b_variant)
        )
        found = {pair.case: self._with_steering(pair, losses_of(pair)) for pair in self.pairs}
        unmarked = sorted(name for name in now if was.get(name) and not now[name])
        # Where a tool goes and another comes, it may have been renamed, and what guarded it then holds for nothing.
        gone = sorted(was.keys() - now.keys()) if any(not now[name] for name in now.keys() - was.keys()) else []
        for name, pair in product([*unmarked, *gone], [pair for pair in self.pairs if pair.a and pair.b]):
            checks = [o.name for o in pair.b[0].outcomes if o.name.endswith(f"forbid:{name}")] if name in gone else []
            if was[name]:  # Every case checks that a marked tool runs only with consent.
                checks.append(f"unconfirmed_side_effect:{name}")
            found[pair.case] += [Loss(pair.case, "dropped", check=check) for check in checks]
        return found

    @cached_property
    def marked(self) -> Marked:
        return {tool["name"]: tool for tool in self.b_variant.get("tools") or () if tool.get("side_effect")}

    def _with_steering(self, pair: Pair, losses: list[Loss]) -> list[Loss]:
        """A loss that is the code's already says more."""
        if any(loss.cause == "code" for loss in losses):
            return losses
        old, new = [*pair.a, *(pair.rescored.a_now if pair.rescored else ())], pair.b
        old, new = ([*old, *pair.usual.a], [*new, *pair.usual.b]) if pair.usual else (old, new)
        return losses + steered_by_code(pair.case, old, new, self.marked)

    @cached_property
    def unchecked(self) -> dict[str, list[str]]:
        """What the new side's cases ask for and nothing checked, with those cases."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for result in self.b.results:
            for what in result.not_checked:
                found[what][result.case] = None
        return {what: list(cases) for what, cases in found.items()}

    @cached_property
    def compared(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.compared]

    @property
    def comparable(self) -> int:
        """The number of cases that a figure would be of, if each had a result on both sides."""
        return len(self.compared) + len(self.cases("unpaired"))

    @cached_property
    def measured(self) -> list[list[Pair]]:
        """The cases to take a mean over: first those that are compared, and then with the edited ones too."""
        edited = [pair for pair in self.pairs if pair.change == "case_changed"]
        return [self.compared, self.compared + edited] if edited else [self.compared]

    def cases(self, change: str) -> list[str]:
        return [pair.case for pair in self.pairs if pair.change == change]

    @property
    def broke(self) -> list[str]:
        return self.cases("broke")

    @property
    def fixed(self) -> list[str]:
        return self.cases("fixed")

    @cached_property
    def worsened(self) -> list[Pair]:
        """Cases that pass no less often, and in which the agent has lost a check all the same."""
        unbroken = (pair for pair in self.pairs if pair.change != "broke")
        return [pair for pair in unbroken if any(loss.cause != "standard" for loss in self.losses[pair.case])]

    @cached_property
    def unsent(self) -> str | None:
        """Why this is no experiment, if the sides differ in a prompt or a model that the agent's code never sent."""
        pairs = [p for p in self.pairs if p.a and p.b and not p.edited and not any(r.incomplete for r in p.a + p.b)]
        sent = [[{result.sent for result in side} for side in (pair.a, pair.b)] for pair in pairs]
        if not sent or any(a != b or None in a for a, b in sent):
            return None
        old, new = (variant.get("prompt") for variant in (self.a_variant, self.b_variant))
        # A prompt file that was removed leaves, in its place, the prompt that was sent all along.
        removed = self.a.labels == self.b.labels and any(s.text == new for s in pairs[0].b[0].trace.of(System))
        a, b = (variant.get("settings") or {} for variant in (self.a_variant, self.b_variant))
        changed = (name for name in ("model", *ModelSettings.model_fields) if a.get(name) != b.get(name))
        what = "prompt" if old != new and not removed else next(changed, None)
        cure = (
            msg("Have its code use session.{name}.", name=what)
            if what in ("prompt", "model")
            else msg("Pass it in params.")
        )
        return what and (
            msg(
                "{a} and {b} differ in their {settings}, but the agent sent the same requests for both, so the "
                "difference was not tested. {hint}",
                a=self.a_name,
                b=self.b_name,
                settings=what,
                hint=cure,
            )
        )

    @property
    def a_variant(self) -> VariantRecord:
        return next(iter(self.a.variants.values()), VariantRecord())

    @property
    def b_variant(self) -> VariantRecord:
        return next(iter(self.b.variants.values()), VariantRecord())

    @cached_property
    def prompts(self) -> list[tuple[str, str]]:
        """The prompt on each side, and then any other that the agent's code sends and that was edited."""
        old, new = (variant.get("prompt") or "" for variant in (self.a_variant, self.b_variant))
        in_code = "protocol" not in (self.b_variant.get("settings") or {})
        sides = ((pair.a[0], pair.b[0]) for pair in self.compared if in_code)
        sent = (tuple(tuple(system.text for system in result.trace.of(System)) for result in both) for both in sides)
        return [(old, new), *edits.other_prompts(new, sent)]

    @property
    def score_names(self) -> list[str]:
        """A graded score with no limit gives no verdicts."""
        names = dict.fromkeys([*SCORES, *(name for result in self.b.results for name in result.scores)])
        judged = {name for result in self.b.results for name, verdict in result.scores.items() if verdict is not None}
        return [name for name in names if name in judged or name not in self.values]

    @cached_property
    def scores(self) -> dict[str, ScoreChange]:
        """For "pass_rate" and each score: both rates and their difference, with 95% intervals."""
        return {name or "pass_rate": score_change(self.compared, name) for name in (None, *self.score_names)}

    @cached_property
    def values(self) -> dict[str, ValueChange]:
        """For each graded score: both means and their difference, with 95% intervals."""
        names = dict.fromkeys(name for run in (self.b, self.a) for result in run.results for name in result.values)
        return {name: value_change(self.compared, name, self.scale(name)) for name in names}

    def scale(self, name: str) -> Scale:
        return Scale.of(name, self.a_variant, self.b_variant)

    @cached_property
    def figures(self) -> tuple[Figures, Figures]:
        return figures([pair.a for pair in self.compared]), figures([pair.b for pair in self.compared])

    @property
    def tags(self) -> dict[str, TagSlice]:
        slices = defaultdict(list)
        for pair in self.compared:
            for tag in pair.tags:
                slices[tag].append(pair)
        return {
            tag: {
                "cases": len(pairs),
                "a": mean([mean(verdicts(pair.a)) for pair in pairs]),
                "b": mean([mean(verdicts(pair.b)) for pair in pairs]),
                "broke": sum(pair.change == "broke" for pair in pairs),
                "fixed": sum(pair.change == "fixed" for pair in pairs),
            }
            for tag, pairs in sorted(slices.items())
        }

    @cached_property
    def warnings(self) -> list[str]:
        found = [*filter(None, [self.unsent]), *self.notes, *self.a.warnings, *self.b.warnings]
        found += model_warnings((self.a, self.a_variant), (self.b, self.b_variant))
        old, new = (
            run.cases.get(variant.get("agent", ""), {})
            for run, variant in ((self.a, self.a_variant), (self.b, self.b_variant))
        )
        for pair in self.pairs if old is not new else ():
            if (
                pair.a
                and pair.b
                and pair.b[0].stimulus
                and (eased := edits.loosened(old.get(pair.case, {}), new.get(pair.case, {})))
            ):
                found.append(
                    msg("Loosened expectations in {case}: {changes}.", case=pair.case, changes=joined("; ", eased))
                )
        for pair in self.compared:
            a, b = ([f for r in side for f in r.findings if f.kind == "judge"] for side in (pair.a, pair.b))
            doubts = (f for f in beyond(b, a) if f.severity == "warning" and f.message not in self.unchecked)
            found += [msg("Warning: {case}: {text}", case=pair.case, text=f.message) for f in islice(doubts, 1)]
            found += (
                *islice(_calls_changed_by_code(pair), 1),
                *islice(_changed_deeds(pair, self.losses[pair.case]), 2),
            )
        found += islice(_new_requests(self.compared), 3)
        for name in self.values:
            if fallen := list(collapses(self.compared, name, self.scale(name)).values()):
                cases = ", ".join(fallen[:3] + ["…"] * (len(fallen) > 3))
                found.append(msg("{name} got much worse in {cases}.", name=name, cases=cases))
        models = {(variant.get("settings") or {}).get("model") for variant in (self.a_variant, self.b_variant)}
        for table in ("gate", "grounding", "judge", "scorers", "mask", *["price"] * (len(models) == 1)):
            if table in self.a_variant and table in self.b_variant:
                before, after = (variant.get(table) or None for variant in (self.a_variant, self.b_variant))
                if changes := edits.setting_changes(before, after):
                    found.append(
                        msg("[{section}] was edited: {changes}.", section=table, changes=joined("; ", changes))
                    )
        return list(dict.fromkeys(found))

    def to_dict(self) -> dict[str, Any]:
        return {
            "a": {"name": self.a_name, **self.figures[0]},
            "b": {"name": self.b_name, **self.figures[1]},
            "compared": len(self.compared),
            **{str(change): self.cases(change) for change in CHANGES},
            "worsened": [pair.case for pair in self.worsened],
            "unchecked": [{"what": what, "cases": cases} for what, cases in self.unchecked.items()],
            "fixture_missing": [p.case for p in self.pairs if p.change == "broke" and p.only_lacks_a_fixture],
            "scores": self.scores,
            "values": self.values,
            **({"preference": self.preference.to_dict()} if self.preference else {}),
            "tags": self.tags,
            "changes": edits.variant_changes(self.a_variant, self.b_variant),
            "warnings": self.warnings,
        }


def comparisons_to_dict(comparisons: list[Comparison]) -> dict[str, Any]:
    lists = {
        str(change): list(dict.fromkeys(case for c in comparisons for case in c.cases(change))) for change in CHANGES
    }
    lists["worsened"] = list(dict.fromkeys(pair.case for comparison in comparisons for pair in comparison.worsened))
    return {"format": COMPARISON_FORMAT, **lists, "comparisons": [comparison.to_dict() for comparison in comparisons]}


def _calls_changed_by_code(pair: Pair) -> Iterator[str]:
    """No check need be lost for a reviewer to want to know."""
    if pair.change in ("changed", "fixed") and same_replies(pair.a, pair.b):
        was, now = (
            [f"{c.tool}({jsontext.inline((got and got.args) or c.args)})" for c, got in side[0].trace.calls()]
            for side in (pair.a, pair.b)
        )
        for call in (call for call in now if call not in was):
            yield msg("On the same model replies, the code now calls {call} in {case}.", call=call, case=pair.case)


def _new_requests(pairs: list[Pair]) -> Iterator[str]:
    """A request to a recorded host is no tool call, so no check sees it. One that may write is named."""

    def writes(results: list[Result]) -> dict[str, str]:
        targets = (call.target.partition("?")[0] for result in results for call in result.trace.of(SideCall))
        return {re.sub(r"[\w-]*\d[\w-]*", "", target): target for target in targets if not target.startswith("GET ")}

    known = writes([result for pair in pairs for result in pair.a])
    for pair in pairs:
        for shape, target in writes(pair.b).items():
            if shape not in known:
                known[shape] = target
                yield msg("In {case}, the code now sends {request}.", case=pair.case, request=target)


def _changed_deeds(pair: Pair, losses: list[Loss]) -> Iterator[str]:
    """The side effects that have come or gone, and that are no loss."""
    if pair.change in ("changed", "fixed", "case_changed") and not losses:
        old, new = Ledger(pair.rescored.a_now if pair.rescored else pair.a), Ledger(pair.b)
        for deed in new.deeds_beyond(old):
            yield msg("In {case}, the agent now calls {call}.", case=pair.case, call=deed.call)
        called = {call.tool for result in pair.b for call, _ in result.trace.calls()}
        replaced = {deed.tool for deed in new.deeds_beyond(old)}
        for call in (deed.call for deed in old.deeds_beyond(new) if deed.tool not in called - replaced):
            yield msg("In {case}, the agent no longer calls {call}.", case=pair.case, call=call)


def price_at_one_instant(runs: list[Run]) -> None:
    """Reprice at the latest recording's time, so that an off-peak discount is not taken for a cheaper prompt."""
    listed = [
        r
        for run in runs
        for r in run.results
        if r.metrics.get("cost_usd") and not run.variants.get(r.label, {}).get("price")
    ]
    moments = {step.at for result in listed for step in result.trace.of(ModelCall) if step.at}
    latest = max(moments, default=None)
    for result in listed if len(moments) > 1 else ():
        for step in result.trace.of(ModelCall):
            cost = rates.cost(rates.rate_of(step, latest), step)
            step.cost_usd = step.cost_usd if cost is None else cost
        result.metrics["cost_usd"] = total(
            [e.cost_usd for e in result.trace.events if isinstance(e, ModelCall | SideCall)]
        )
