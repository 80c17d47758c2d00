"""New bags, tagged by a saved model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.jobs.tag.catalogue import Catalogue
from regionmetric.jobs.tag.records import Gathered, Tags
from regionmetric.jobs.tag.tagging import Fitted
from regionmetric.learn.bag_scaling import Scaling


@dataclass(frozen=True)
class Saved:
    """What predicting needs of model.h5."""

    scaling: Scaling
    tagger: store.Record
    catalogue: Catalogue
    width: int


def tag_predict(task: Task, model: Path, bags: Unit[Gathered]) -> Tags:
    saved, gathered = store.load(model, "model", Saved), bags.load(Gathered, "bags", "present")
    items = np.flatnonzero(gathered.present)
    new = gathered.bags.take(items)
    if new.instances.shape[1] != saved.width:
        raise InputError(f"the regions have {new.instances.shape[1]} features, the model's had {saved.width}")
    with store.complete(model, "model of tag"):
        fitted = Fitted.load(saved.tagger)
    tags = fitted.tag(new.with_instances(saved.scaling.apply(new.instances)), items, explain=True)
    return replace(tags, known=saved.catalogue, y=fitted.y)
