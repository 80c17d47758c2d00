"""What the output folder of a model says of the items that it was trained on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from regionmetric.files.ledger import Ledger
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.text import word_key


@dataclass(frozen=True)
class TrainingRun:
    """What the results.h5 beside a model knows of its training, and the model does not give away."""

    groups: set[str] = field(default_factory=set)
    """The `word_key` of each training group."""
    digests: set[str] = field(default_factory=set)
    """Those of the input files, but for the items without labels."""
    ids: list[str] = field(default_factory=list)
    """Those of the training bags of tag, in the model's order."""

    @classmethod
    def of(cls, graph: Graph, model: Path) -> Self:
        """It is empty unless the model still lies with the results of the run that made it."""
        from regionmetric.files import store

        results, written = model.with_name("results.h5"), Ledger.read(model.parent).files
        if not all(graph.file(path)[0] in written.get(path.name, ()) for path in (model, results)):
            return cls()
        record = store.read(results, "results", ["tables/items", "inputs", "training_ids"])
        items = record["tables"]["items"]
        labelled = items.get("label", items.get("labels")) != ""
        groups = {word_key(group) for group in items["group"][labelled]} if "group" in items else set()
        unlabelled = set(map(_stem, items["id"][~labelled])) - set(map(_stem, items["id"][labelled]))
        digests = {digest for path, digest in record["inputs"].items() if _stem(path) not in unlabelled}
        return cls(groups - {""}, digests, record.get("training_ids", []))

    def has_group(self, group: str | None) -> bool:
        return word_key(group or "") in self.groups


def _stem(path: str) -> str:
    return Path(path).name.partition(".")[0]
