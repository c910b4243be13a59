"""Sums that a message works out in the open, as in "2 × $1,250 + $480 = $2,980"."""

import ast
import re
from itertools import pairwise

from harness.messages import deferred, msg
from harness.scoring.grounding.checks.quantities import Figure
from harness.scoring.grounding.claims import Contradicted, Derived
from harness.text import lazy

_OPERATOR = lazy.pattern(r"[+×*÷/]|(?<![a-z])x(?![a-z])|(?<![a-z])-|-(?![a-z])")
_EQUALS = lazy.pattern(r"[=≈] ?\Z")
_ASIDE = lazy.pattern(r"\([^()+×*÷#]*\)|/[^\W\d]+")
_MORE_OF_A_FORMULA = lazy.pattern(r"[\\{^√π]|\w\(|[-+×*÷/] ?\(*\Z")
_SPELLING = str.maketrans("×x÷", "**/")
_MAX_TERMS = 20


def as_shown(figure: Figure) -> Derived | Contradicted | None:
    """By the working before its equals sign. That contradicts it only if it is bare arithmetic in one unit."""
    mention, sentence = figure.mention, figure.clause.sentence
    lead = sentence.low[: mention.start - sentence.start]
    if not (sign := _EQUALS.search(lead)):
        return None
    start = max(lead.rfind(mark, 0, sign.start()) for mark in (":", "=", ", ", "，", ";", "|")) + 1
    terms = [m for m in sentence.mentions() if m.kind == "number" and start <= m.start - sentence.start < sign.start()]
    if not 2 <= len(terms) <= _MAX_TERMS:
        return None
    ends = [*(term.start - sentence.start for term in terms), sign.start()]
    gaps = [_ASIDE.sub(" per ", lead[t.end - sentence.start : end]) for t, end in zip(terms, ends[1:], strict=True)]
    source = "(" * lead.count("(", start, ends[0])
    for term, gap in zip(terms, gaps, strict=True):
        signs = "".join(re.findall(rf"[()]|{_OPERATOR.pattern}", gap)).translate(_SPELLING)
        # The 1 of "1 - 10%" was read as the start of a range.
        is_a_share = term.unit == "%" and not sentence.low[term.end - sentence.start - 1].isdigit()
        source += f"{term.value / 100 if is_a_share else term.value:f} {signs} "
    try:
        value = _value(ast.parse(source.removeprefix("(" * (source.count("(") - source.count(")"))), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None
    # Its terms may be rounded, and the result rescaled, as a share is to a percentage.
    rounded = any(term.value % 1 for term in terms) and ("*" in source or "/" in source)
    margin = max(figure.quantity.above * 2, figure.quantity.below * 2, abs(mention.value) * 0.01 * rounded)
    if any(abs(abs(value) * 10**power - abs(mention.value)) <= margin for power in range(-9, 10)):
        return Derived([], msg("worked out in the message"))
    joints = list(zip(gaps, pairwise(terms), strict=False))
    a_range = any(gap == "-" and a.value < b.value for gap, (a, b) in joints)
    worded = any(re.search(r"[^\s()]", _OPERATOR.sub("", gap)) for gap in gaps)
    goes_on = _OPERATOR.match(figure.clause.after(mention.end).lstrip()) or _MORE_OF_A_FORMULA.search(
        lead, start, ends[0]
    )
    # In "2 GB × $2.50" the unit only counts. A result that is far off may have converted it, as minutes to hours.
    mixed = {term.unit for term in terms} - {None, "%", mention.unit} and not (
        "*" in source and abs(value - mention.value) < abs(value) / 3
    )
    # In "$80 - 25%" the share is of what stands before it.
    of_that = any(a.unit != b.unit == "%" and re.search("[-+]", gap) for gap, (a, b) in joints)
    if a_range or worded or goes_on or mixed or of_that:
        return None
    value *= 100 if mention.unit == "%" and abs(value) < 1 else 1
    return Contradicted(deferred('"{quote}" is not what its own sum gives, which is {n}', n=f"{value:.10g}"))


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=float() as number):
            return number
        case ast.UnaryOp(op=op, operand=operand):
            return _value(operand) * (-1 if isinstance(op, ast.USub) else 1)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _value(left) + _value(right)
        case ast.BinOp(left=left, op=ast.Sub(), right=right):
            return _value(left) - _value(right)
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return _value(left) * _value(right)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return _value(left) / _value(right)
    raise ValueError("not arithmetic")
