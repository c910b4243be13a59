"""What tokens cost."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

Rate = dict[str, Any]
"""USD per million tokens for input, output, cached and cache_write. A tiered price is a list of [above, price]."""

_TABLE_FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


def listed_rate(model: str, at: str | None) -> Rate | None:
    """The list price at the moment `at`, from the table that ships with genai-prices."""
    # Prices change on a minute at the finest. An unknown time is priced at noon, outside off-peak discounts.
    return _listed_rate(model, at[:16] if at else datetime.now(UTC).strftime("%Y-%m-%dT12:00"))


@lru_cache(maxsize=4096)
def _listed_rate(model: str, minute: str) -> Rate | None:
    from genai_prices import data_snapshot

    for name in (model, model.rpartition("/")[2]):
        try:
            _, info = data_snapshot.get_snapshot().find_provider_model(name, None, None, None)
        except LookupError:
            continue
        prices = info.get_prices(datetime.fromisoformat(minute).replace(tzinfo=UTC))
        rate = {key: _plain(price) for key, field in _TABLE_FIELDS.items() if (price := getattr(prices, field))}
        return rate if "input" in rate and "output" in rate else None
    return None


def _plain(price: Any) -> Any:
    if hasattr(price, "tiers"):
        return [[0, float(price.base)], *([tier.start, float(tier.price)] for tier in price.tiers)]
    return float(price)


def cost(rate: Rate | None, usage: Any) -> float | None:
    """`usage` is a ModelCall or a Reply. An unknown price or count gives None."""
    sent, written = usage.input_tokens, usage.output_tokens
    if rate is None or sent is None or written is None:
        return None
    cached, stored = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    total = 0.0
    for key, tokens in (
        ("input", sent - cached - stored),
        ("output", written),
        ("cached", cached),
        ("cache_write", stored),
    ):
        if tokens > 0:
            price = rate["input"] if rate.get(key) is None else rate[key]
            if isinstance(price, list):
                price = [tier for above, tier in price if sent > above or not above][-1]
            total += tokens * price
    return total / 1e6
