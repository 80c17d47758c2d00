"""One method, fitted on a split's training bags and applied to its test bags."""

from dataclasses import replace

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.tag.arguments import Division
from regionmetric.jobs.tag.records import Gathered, Tags
from regionmetric.jobs.tag.split import load_split
from regionmetric.jobs.tag.stages.search import Searched
from regionmetric.jobs.tag.tagging import Fitted
from regionmetric.study.design import Role


def tag_fit(task: Task, method: str, division: Division, role: Role, search: Unit[Searched] | None) -> Tags:
    split = load_split(division)
    fitted = Fitted.fit(
        method, split.training, task.settings, search.load(Searched, "train").train if search else None
    )
    found = search.load(Searched, "test").test if search else None
    tags = fitted.tag(split.queries, split.test, found, explain=role != "inner")
    if role != "inner":
        tags = replace(tags, known=division.bags.load(Gathered, "catalogue").catalogue.take(split.train))
    if role == "final":
        tags = replace(
            tags, model={"scaling": split.scaling, "tagger": fitted.stored(), "train": split.train}
        )
    return tags
