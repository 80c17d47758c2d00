"""Which images and slides the report puts first, and shows."""

from collections.abc import Iterable, Mapping
from typing import Any

from regionmetric.models.diagnose.labels import NO_CELLS, UNDECIDED
from regionmetric.text import word_key

Item = Mapping[str, Any]
_IMAGES, _SLIDES = 48, 12


def is_wrong(item: Item, predicted: str) -> bool:
    if not item["label"] or predicted in ("", NO_CELLS, UNDECIDED):
        return False
    return word_key(item["label"]) != word_key(predicted)


def rank(item: Item) -> tuple[bool, bool, float]:
    """Wrong calls, the surest first; then the warned and the rest, each with the least sure first."""
    wrong, sureness = is_wrong(item, item["predicted"]), abs(item["score"] or 0)
    return not wrong, not (wrong or item["warning"]), -sureness if wrong else sureness


def shown_ids(items: Iterable[Item]) -> set[str]:
    """Those of the items whose pictures the report shows."""
    ranked = sorted((item for item in items if item["status"] != "failed"), key=rank)
    slides = [item["id"] for item in ranked if item["tiles"] is not None]
    images = [item["id"] for item in ranked if item["tiles"] is None]
    return {*slides[:_SLIDES], *images[:_IMAGES]}
