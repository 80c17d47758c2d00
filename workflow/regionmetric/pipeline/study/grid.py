"""The grid of settings that `sweep` and `repeats` describe."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

from regionmetric.errors import InputError
from regionmetric.limits import MAX_SWEEP_POINTS
from regionmetric.models.measure import methods as measure_methods
from regionmetric.settings.load import PATH_KEYS, check, dump
from regionmetric.settings.run import Settings

_FIXED = {"job", "demo", "folds", "shards", "sweep", *PATH_KEYS}


@dataclass(frozen=True)
class Grid:
    """What a run tries, as in `Design`, and the settings that it starts from."""

    methods: list[str]
    seeds: list[int]
    points: list[dict[str, Any]]
    base: dict[str, Any]

    def settings(self, point: int = 0, repeat: int = 0) -> Settings:
        """The settings of one point in one repeat."""
        values = {"seed": self.seeds[repeat], "methods": self.methods}
        return check(self.base | self.points[point] | values, "sweep")


def grid(settings: Settings) -> Grid:
    """Expand the sweep, checking every value."""
    base = {key: value for key, value in dump(settings).items() if not key.startswith("sweep.")}
    axes = {key: _values(base, key, values) for key, values in settings.sweep.items()}
    default = _default_method(settings)
    methods = list(dict.fromkeys(itertools.chain(settings.methods, *axes.pop("methods", [])))) or [default]
    repeats = max(axes.pop("repeats", [settings.repeats]))
    firsts = axes.pop("seed", [settings.seed])
    seeds = list(dict.fromkeys(first + step for first in firsts for step in range(repeats)))
    count = math.prod(len(values) for values in axes.values())
    if count > MAX_SWEEP_POINTS:
        raise InputError(f"sweep: {count:,} combinations are more than the limit of {MAX_SWEEP_POINTS:,}")
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return Grid(methods, seeds, points, base)


def _default_method(settings: Settings) -> str:
    if settings.job == "measure":
        return measure_methods.DEFAULT
    if settings.job == "tag":
        return "rb2c-plus"
    return "objects" if settings.objects else "nime-plus"


def _values(base: dict[str, Any], key: str, values: list[Any]) -> list[Any]:
    if key in _FIXED:
        raise InputError(f"sweep: {key!r} cannot be swept; run once for each value, in its own folder")
    if not values:
        raise InputError(f"sweep: {key!r} has no values")
    checked = [dump(check(base | {key: value}, "sweep"))[key] for value in values]
    return [value for index, value in enumerate(checked) if value not in checked[:index]]
