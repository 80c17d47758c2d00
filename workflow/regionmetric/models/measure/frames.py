"""Measuring a picture time point by time point, and joining the rows of its parts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regionmetric.models.measure.parts import Part
from regionmetric.models.measure.records import Columns, Measurements
from regionmetric.models.measure.rows import Recipe, measure_part
from regionmetric.models.measure.sources import Source
from regionmetric.picture.picture import Picture


def measure_frames(
    picture: Picture, sources: Mapping[str, Source], recipe: Recipe, all_labels: bool = True
) -> Measurements:
    """Ids that were not given run on through a time series, as they do in segment's tables.

    Without `all_labels`, the result has the label image of the first time point alone.
    """
    picture.check_size()
    frames = []
    earlier: Counter[str] = Counter()
    for time in range(picture.times):
        part = Part.at_time(picture, time)
        kinds = {name: source.read(part) for name, source in sources.items()}
        for name in counted_ids(sources):
            kinds[name] = replace(kinds[name], ids=kinds[name].ids + earlier[name])
            earlier[name] += len(kinds[name].ids)
        frame = measure_part(part, kinds, recipe)
        frames.append(frame if all_labels or not time else replace(frame, labels=None))
    return replace(
        joined(frames),
        labels=_joined_labels(frames if all_labels else frames[:1]),
        counted_ids=counted_ids(sources),
    )


def counted_ids(sources: Mapping[str, Source]) -> tuple[str, ...]:
    return tuple(name for name in ("objects", "children") if name in sources and not sources[name].has_ids)


def joined(parts: Sequence[Measurements]) -> Measurements:
    """The rows of all parts in turn, without labels."""
    left_out: Counter[str] = Counter()
    for part in parts:
        left_out.update(part.left_out)
    children = [part.children for part in parts if part.children is not None]
    result = Measurements(
        _concatenated([part.objects for part in parts]),
        _concatenated(children) if children else None,
        dict(left_out),
        tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        counted_ids=parts[0].counted_ids,
    )
    if descriptions := [part.description for part in parts if part.description is not None]:
        from regionmetric.models.measure.classes import describe

        result = replace(result, description=describe.joined(descriptions))
    return result


def _concatenated(tables: Sequence[Columns]) -> Columns:
    if len(tables) == 1:
        return tables[0]
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _joined_labels(frames: Sequence[Measurements]) -> np.ndarray:
    stacks = []
    earlier = 0
    for frame in frames:
        assert frame.labels is not None
        if earlier:
            frame.labels[frame.labels > 0] += earlier
        stacks.append(frame.labels)
        earlier += len(frame)
    return np.concatenate(stacks) if len(stacks) > 1 else stacks[0]
