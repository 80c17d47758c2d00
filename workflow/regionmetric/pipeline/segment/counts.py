"""The numbers of objects in each picture and in each of its frames, for items.tsv and frames.tsv."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from regionmetric.pipeline.segment.records import Drawn


def frame_counts(drawn: Drawn, classes: Sequence[int]) -> list[dict[str, Any]]:
    """For each time point, its time and the numbers of all objects and of each class's."""
    keys = drawn.objects["class"]
    tally = Counter(zip(drawn.objects.get("time", [0] * len(keys)), keys, strict=True))
    rows = []
    for time in range(drawn.times):
        by_class = {f"count_{key}": tally[time, key] for key in classes}
        seconds = drawn.time_step and time * drawn.time_step
        rows.append({"time": time, "time_s": seconds, "count": sum(by_class.values()), **by_class})
    return rows


def picture_counts(frames: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A picture's columns of items.tsv, from its `frame_counts`. Those of a time series are means."""
    names = [name for name in frames[0] if name.startswith("count")]
    columns: dict[str, Any] = {name: mean_count([frame[name] for frame in frames]) for name in names}
    if len(frames) > 1:
        columns["frames"] = len(frames)
        columns["frame_counts"] = " ".join(str(frame["count"]) for frame in frames)
    return columns


def mean_count(counts: Sequence[int]) -> float:
    """The mean, as a whole number if it is one."""
    whole, rest = divmod(sum(counts), len(counts))
    return sum(counts) / len(counts) if rest else whole
