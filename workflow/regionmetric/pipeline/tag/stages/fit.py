"""Tagging bags: by a method that is fitted on a split's training bags, or by a saved model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.records import Record, from_record, to_record
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bag_search import Neighbours
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import rank_last, top_labels, usual_count
from regionmetric.learn.tag_chances import decide
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.tag.methods import METHODS
from regionmetric.models.tag.records import Catalogue, Gathered, Ranking, Tags
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.design import Role
from regionmetric.pipeline.study.seen import warn_of_seen, with_their_groups
from regionmetric.pipeline.tag.arguments import Division
from regionmetric.pipeline.tag.seen import copies_of
from regionmetric.pipeline.tag.stages.search import Searched, load_split
from regionmetric.settings.run import Settings


def tag_fit(
    task: Task, method: str, division: Division, role: Role, search: Unit[Searched] | None, located: bool
) -> Tags:
    split = load_split(division)
    known = search.load(Searched, "train").train if search else None
    fitted = Fitted.fit(method, split.training, task.settings, known)
    found = search.load(Searched, "test").test if search else None
    tags = fitted.tag(
        split.queries,
        split.test,
        found,
        role != "inner",
        located,
        bool(search and task.settings.tag.fixed_count),
    )
    if role != "inner":
        tags = replace(tags, known=division.bags.load(Gathered, "catalogue").catalogue.take(split.train))
    if role == "final":
        tags.model.update(scaling=split.scaling, tagger=fitted.stored(), train=split.train)
    return tags


@dataclass(frozen=True)
class Saved:
    """What predicting needs of model.h5."""

    scaling: Scaling
    tagger: store.Record
    catalogue: Catalogue
    width: int


def tag_predict(
    task: Task,
    model: Path,
    bags: Unit[Gathered],
    located: bool,
    training_ids: list[str],
    known_groups: list[bool],
) -> Tags:
    """`training_ids` name the model's bags, if they are known. `known_groups` marks items of their groups."""
    saved = store.load(model, "model", Saved)
    gathered = bags.load(Gathered, "bags", "present", "groups", "catalogue")
    items = np.flatnonzero(gathered.present)
    new = gathered.bags.take(items)
    if new.instances.shape[1] != saved.width:
        raise InputError(f"the regions have {new.instances.shape[1]} features, the model's had {saved.width}")
    with store.complete(model, "model of tag"):
        fitted = Fitted.load(saved.tagger)
    new = new.with_instances(saved.scaling.apply(new.instances))
    tags = fitted.tag(new, items, None, True, located, task.settings.tag.fixed_count)
    seen = np.array(known_groups)
    if "bags" in saved.tagger:
        seen[items] |= copies_of(from_record(Bags, saved.tagger["bags"]), new)
    seen = np.flatnonzero(with_their_groups(seen.tolist(), gathered.groups.astype(str).tolist()))
    warn_of_seen([gathered.catalogue.ids[item] for item in seen], len(known_groups))
    known = replace(saved.catalogue, ids=training_ids or saved.catalogue.ids)
    return replace(tags, known=known, y=fitted.y, seen=seen.tolist())


@dataclass(frozen=True)
class Refitted(Training):
    """A method that is a function. It keeps the training bags, and learns whenever it is asked."""

    method: str
    seed: int

    def predict(self, queries: Bags) -> Ranking:
        return METHODS[self.method].load_function()(self, queries, self.seed)


@dataclass(frozen=True)
class Fitted:
    method: str
    y: np.ndarray
    """The labels of the training bags."""
    model: Any

    @classmethod
    def fit(
        cls, method: str, training: Training, settings: Settings, found: Neighbours | None = None
    ) -> "Fitted":
        """`found` is the result of `search_training` at K1 or more, for a method that builds on it."""
        line, known = METHODS[method], {"found": found} if "search" in METHODS[method].builds_on else {}
        if line.model:
            return cls(method, training.y, line.load_model().fit(training, settings, **line.options, **known))
        return cls(method, training.y, Refitted(**vars(training), method=method, seed=settings.seed))

    def tag(
        self,
        queries: Bags,
        items: np.ndarray,
        found: Neighbours | None = None,
        explain: bool = False,
        located: bool = False,
        fixed_count: bool = False,
    ) -> Tags:
        """`items` are the positions of the `queries` in the run; `found` is their search, if at hand."""
        ranking = Ranking(np.zeros((0, self.y.shape[1])), getattr(self.model, "chosen", {}))
        with one_blas_thread():
            if len(items) and "search" in METHODS[self.method].builds_on:
                ranking = self.model.predict(queries, found=found, explain=explain, located=located)
            elif len(items):
                scores, chosen, evidence, *_ = self.model.predict(queries)
                ranking = Ranking(rank_last(scores.astype(float), self.y.sum(axis=0) > 0), chosen, evidence)
        predicted = top_labels(ranking.scores, usual_count(self.y))
        if ranking.threshold and not fixed_count:
            predicted = decide(ranking.scores, ranking.threshold)
        metrics = getattr(self.model, "metrics", None)
        return Tags(
            items,
            ranking.scores,
            predicted,
            ranking.evidence,
            ranking.chosen,
            to_record(metrics),
            nearest=ranking.nearest,
        )

    def stored(self) -> Record:
        return {"method": self.method, "y": self.y, **to_record(self.model)}

    @classmethod
    def load(cls, record: Record) -> "Fitted":
        line = METHODS[record["method"]]
        model = from_record(line.load_model() if line.model else Refitted, record)
        return cls(record["method"], record["y"], model)
