"""Score the fits, choose among the sweep points, and settle the tags that each photo is divided among."""

import numpy as np

from regionmetric.errors import InputError
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.comparison import compare
from regionmetric.pipeline.study.design import Design
from regionmetric.pipeline.tag.judging import Judge
from regionmetric.pipeline.tag.records import Choice, MaskTags, Predictions, RunBags
from regionmetric.pipeline.tag.scores import PRIMARY
from regionmetric.pipeline.tag.tables import explanations


def tag_choice(task: Task, design: Design, bags: list[Unit[RunBags]], labels: list[str]) -> Choice:
    """`bags` are by sweep point."""
    if all(trial.unit.failure for trial in design.trials):
        raise InputError("no results, since nothing could be tagged")
    judge = Judge(bags)
    main = design.methods[0]
    comparison = compare(design, PRIMARY, judge.measure)
    if main not in (chosen := comparison.chosen(design)):
        raise InputError(f"no results, since the main method {main} could not be fitted")
    true_tags = [np.flatnonzero(row).tolist() for row in judge.y]
    final = chosen[main][-1].point
    mask_tags = {name: MaskTags(final, tags) for name, tags in zip(judge.ids, true_tags, strict=True) if tags}
    evidence = []
    for trial in chosen[main]:
        tags = trial.unit.load(
            Predictions, "items", "predicted", "scores", "evidence", "nearest", "known", "seen"
        )
        seen = set(tags.seen)
        queries = bags[trial.point].load(RunBags, "catalogue").catalogue.take(tags.items)
        evidence += explanations(tags, labels, queries)
        for row, item in enumerate(tags.items.tolist()):
            given = true_tags[item] or np.flatnonzero(tags.predicted[row]).tolist()
            photo = mask_tags[judge.ids[item]] = MaskTags(
                trial.point, sorted(given, key=lambda tag: -tags.scores[row, tag]), seen=item in seen
            )
            if tags.nearest is not None and tags.known:
                nearest = tags.nearest[queries.starts[row] : queries.starts[row + 1], photo.tags].T
                photo.matches = [tags.known.name(rows) for rows in nearest]
    return Choice(comparison, mask_tags, evidence)
