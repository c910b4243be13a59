"""Chooses cases by id, glob and tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from harness.errors import HarnessError, suggest
from harness.messages import msg


@dataclass(frozen=True)
class Selection:
    """A case must match one of `cases` and one of `tags`, where they are given."""

    cases: Sequence[str] = ()
    tags: Sequence[str] = ()

    def takes(self, case: str, tags: Sequence[str]) -> bool:
        cases, wanted = ([given] if isinstance(given, str) else given for given in (self.cases, self.tags))
        named = not cases or any(case == pattern or fnmatchcase(case, pattern) for pattern in cases)
        return named and (not wanted or not set(tags).isdisjoint(wanted))

    def apply(self, available: Sequence[tuple[str, Sequence[str]]]) -> set[str]:
        """The chosen ids among (id, tags). A name or a tag that matches nothing is an error."""
        cases, wanted = ([given] if isinstance(given, str) else given for given in (self.cases, self.tags))
        ids = {case for case, _ in available}
        chosen = set() if cases else set(ids)
        for pattern in cases:
            matched = {pattern} if pattern in ids else {case for case in ids if fnmatchcase(case, pattern)}
            if not matched:
                raise HarnessError(
                    msg('no case matches "{pattern}".{hint}', pattern=pattern, hint=suggest(pattern, ids))
                )
            chosen |= matched
        if wanted:
            known = {tag for _, tags in available for tag in tags}
            for tag in wanted:
                if tag not in known:
                    raise HarnessError(msg('no case has the tag "{tag}".{hint}', tag=tag, hint=suggest(tag, known)))
            chosen &= {case for case, tags in available if not set(tags).isdisjoint(wanted)}
            if not chosen:
                raise HarnessError(msg("no case matches both --case and --tag"))
        return chosen
