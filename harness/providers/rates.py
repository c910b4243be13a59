"""What tokens cost."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NotRequired, TypedDict, cast
from urllib.parse import urlsplit

from harness.messages import msg
from harness.providers.shapes import Reply
from harness.text import jsontext
from harness.trace import ModelCall

PerMillion = float | list[list[float]]
"""USD per million tokens. A tiered price is a list of [above, price]."""


class Rate(TypedDict):
    """`web_search`, `file_search` and `request` are USD for one. A `chosen` rate is the user's own [price]."""

    input: PerMillion
    output: PerMillion
    cached: NotRequired[PerMillion | None]
    cache_write: NotRequired[PerMillion | None]
    cache_write_1h: NotRequired[PerMillion | None]
    web_search: NotRequired[float | None]
    file_search: NotRequired[float | None]
    request: NotRequired[float]
    chosen: NotRequired[bool]


_PER_TOKEN = {"cached": "cache_read_mtok", "cache_write": "cache_write_mtok", "cache_write_1h": "cache_write_1h_mtok"}
_PER_USE = {"web_search": "web_searches_kcount", "file_search": "storage_searches_kcount", "request": "requests_kcount"}
SAY_WHAT_THEY_BILL = ("openrouter", "perplexity", "x-ai")
_MOST_TOKENS = 10**10
_MOST_USD = 10**6


def seller_at(url: str | None) -> str | None:
    """Who bills at an address. It is "" if the table does not know, and None on this machine, which may be a proxy."""
    if not url or re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or ""):
        return None
    return next((provider.id for provider in _table().providers if re.match(provider.api_pattern, url)), "")


def seller_named(name: object) -> str | None:
    return next((provider.id for provider in _table().providers if provider.id == name), None) if name else None


def _table() -> Any:
    from genai_prices import data_snapshot

    return data_snapshot.get_snapshot()


def rate_of(step: ModelCall, at: str | None = None) -> Rate | None:
    """Its list price when it was made, or `at`."""
    return listed_rate(step.model or "", at or step.at, (step.billing or {}).get("seller"))


def listed_rate(model: str, at: str | None, seller: str | None = None) -> Rate | None:
    """The list price at the moment `at`, from the table that ships with genai-prices."""
    if model.endswith(":free"):
        return Rate(input=0, output=0)
    # Prices change on a minute at the finest. An unknown time is priced at noon, outside off-peak discounts.
    minute = at[:16] if at else datetime.now(UTC).strftime("%Y-%m-%dT12:00")
    return _listed_rate(model, minute, seller) if model and seller != "" else None


@lru_cache(maxsize=4096)
def _listed_rate(model: str, minute: str, seller: str | None) -> Rate | None:
    if seller is None:
        # Many hosts sell an open model, each at its own price. A tag such as ":8b" is of one that runs locally.
        if "gpt-oss" in model or re.search(r"^(?!ft:).*:\w", model):
            return None
        prefix, _, rest = model.partition("/")
        if rest and prefix != "models" and not (seller := seller_named(prefix)):
            return None
        model = rest or model
        seller = "openai" if model.startswith("text-embedding-3") else seller
    try:
        info = _table().find_provider_model(model.removeprefix("models/"), None, seller, None)[1]
        prices = info.get_prices(datetime.fromisoformat(minute).replace(tzinfo=UTC))
    except (LookupError, ValueError):
        return None
    # An embedding model writes nothing, and has no price for that.
    if not (prices.input_mtok and (prices.output_mtok or "embed" in model)):
        return None
    listed = {name: _plain(price) for name, key in _PER_TOKEN.items() if (price := getattr(prices, key, None))}
    listed |= {name: float(price) / 1000 for name, key in _PER_USE.items() if (price := getattr(prices, key, None))}
    return cast(Rate, {"input": _plain(prices.input_mtok), "output": _plain(prices.output_mtok or 0), **listed})


def _plain(price: Any) -> PerMillion:
    if hasattr(price, "tiers"):
        return [[0, float(price.base)], *([tier.start, float(tier.price)] for tier in price.tiers)]
    return float(price)


def absurdity(usage: ModelCall | Reply) -> str | None:
    """What no real call could have used."""
    billing = usage.billing or {}
    counts = (usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens)
    for count in (*counts, usage.reasoning_tokens, billing.get("web_searches"), billing.get("cache_write_1h_tokens")):
        if count and not 0 < count < _MOST_TOKENS:
            return msg("its usage has a count of {value}", value=jsontext.brief(count, 30))
    return (
        None
        if 0 <= (usd := billing.get("usd", 0)) < _MOST_USD
        else msg("its cost is {value} USD", value=jsontext.brief(usd, 30))
    )


def cost(rate: Rate | None, usage: ModelCall | Reply) -> float | None:
    """What was billed, if the reply says. Otherwise a price or a count that is unknown or in doubt gives None."""
    sent, written, billing = usage.input_tokens, usage.output_tokens, usage.billing or {}
    if "usd" in billing:
        return billing["usd"]
    if rate is None or sent is None or written is None:
        return None
    cached, stored = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    for_an_hour = billing.get("cache_write_1h_tokens", 0)
    if not rate.get("chosen") and ("unlisted" in billing or (for_an_hour and "cache_write_1h" not in rate)):
        return None
    total = rate.get("request", 0.0) * 1e6
    for listed, tokens in (
        (rate["input"], sent - cached - stored),
        (rate["output"], written),
        (rate.get("cached"), cached),
        (rate.get("cache_write"), stored - for_an_hour),
        (rate.get("cache_write_1h") or rate.get("cache_write"), for_an_hour),
    ):
        if tokens > 0:
            price = rate["input"] if listed is None else listed
            if isinstance(price, list):
                price = [tier for above, tier in price if sent > above or not above][-1]
            total += tokens * price
    for fee, uses in (
        (rate.get("web_search"), billing.get("web_searches")),
        (rate.get("file_search"), billing.get("file_searches")),
    ):
        if uses and fee is None:
            return None
        total += (uses or 0) * (fee or 0) * 1e6
    return total / 1e6
