"""The regions behind the tags of a shard's images, beside their nearest training regions."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from regionmetric.engine.task import Task, Unit
from regionmetric.files import store
from regionmetric.jobs.tag.records import Gathered
from regionmetric.jobs.tag.snapshots import Match, Snapshot, explanation
from regionmetric.jobs.tag.stages.results import Results

_PICTURES = ("catalogue", "pictures")


def tag_draw(
    task: Task, ids: list[str], results: Unit[Results], bags: list[Unit[Gathered]], model: Path | None
) -> None:
    """`bags` are those of each sweep point. A saved `model` has the pictures of its own training images."""
    if (found := results.get(Results, "evidence", "points")) is None:
        return
    wanted, rows = set(ids), defaultdict(list)
    for name, *row in found.evidence:
        if name in wanted:
            rows[name].append(row)
    of_point = lru_cache(1)(lambda point: _snapshots(bags[point].load(Gathered, *_PICTURES)))
    stored = _snapshots(store.load(model, "model", Gathered, _PICTURES)) if model else None
    for name in sorted(rows, key=found.points.__getitem__):
        own, tags = of_point(found.points[name]), defaultdict(list)
        for label, region, _, other, other_region in rows[name]:
            tags[label].append(Match(region, other, (stored or own)(other), other_region))
        task.publish(f"overlays/{name}.jpg", explanation(own(name), tags))


def _snapshots(gathered: Gathered) -> Callable[[str], Snapshot]:
    places = {name: place for place, name in enumerate(gathered.catalogue.ids)}
    albums = gathered.pictures or {}
    return lambda name: Snapshot(albums["picture"][places[name]], albums["regions"][places[name]])
