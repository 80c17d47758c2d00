"""Score the fits, choose among the sweep points, and settle the tags that each photo is divided among."""

import numpy as np

from regionmetric.errors import InputError
from regionmetric.models.tag.records import Choice, Gathered, Tags, Verdict
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.comparison import compare
from regionmetric.pipeline.study.design import Design
from regionmetric.pipeline.tag.judging import Judge
from regionmetric.pipeline.tag.scores import PRIMARY
from regionmetric.pipeline.tag.tables import explanations


def tag_choice(task: Task, design: Design, bags: list[Unit[Gathered]], labels: list[str]) -> Choice:
    """`bags` are by sweep point."""
    judge, main = Judge(bags), design.methods[0]
    if all(trial.unit.failure for trial in design.trials):
        raise InputError("no results, since nothing could be tagged")
    comparison = compare(design, PRIMARY, judge.measure)
    if main not in (chosen := comparison.chosen(design)):
        raise InputError(f"no results, since the main method {main} could not be fitted")
    own, final = [np.flatnonzero(row).tolist() for row in judge.y], chosen[main][-1].point
    verdicts = {name: Verdict(final, tags) for name, tags in zip(judge.ids, own, strict=True) if tags}
    evidence = []
    for trial in chosen[main]:
        tags = trial.unit.load(Tags, "items", "predicted", "scores", "evidence", "nearest", "known", "seen")
        seen = set(tags.seen)
        queries = bags[trial.point].load(Gathered, "catalogue").catalogue.take(tags.items)
        evidence += explanations(tags, labels, queries)
        for row, item in enumerate(tags.items.tolist()):
            given = own[item] or np.flatnonzero(tags.predicted[row]).tolist()
            verdict = verdicts[judge.ids[item]] = Verdict(
                trial.point, sorted(given, key=lambda tag: -tags.scores[row, tag]), seen=item in seen
            )
            if tags.nearest is not None and tags.known:
                nearest = tags.nearest[queries.starts[row] : queries.starts[row + 1], verdict.tags].T
                verdict.matches = [tags.known.name(rows) for rows in nearest]
    return Choice(comparison, verdicts, evidence)
