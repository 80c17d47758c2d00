"""What a sheet must hold for a model to be adapted with it, and the folds that it allows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from regionmetric.errors import InputError, warn
from regionmetric.files.tables.sheets import SheetRow
from regionmetric.settings.run import Settings
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.models.diagnose.weights import Weights


def rows_by_label(
    settings: Settings, rows: Sequence[SheetRow], model: "Weights"
) -> dict[str, list[SheetRow]]:
    """The rows of each label that the model has learned. It refuses a missing label, and any other."""
    if model.rule == "any":
        raise InputError(f"{settings.model}: a model with diagnose.rule 'any' has no threshold to adapt")
    labels = {word_key(model.classes[code]): model.classes[code] for code in model.seen}
    known = listed(list(labels.values()))
    if unknown := sorted({label for row in rows for label in row.labels if word_key(label) not in labels}):
        raise InputError(
            f"{settings.input}: the model knows the labels {known}, and cannot learn {listed(unknown)}"
        )
    members = {
        label: [row for row in rows if key in map(word_key, row.labels)] for key, label in labels.items()
    }
    if missing := [label for label in members if not members[label]]:
        raise InputError(
            f"{settings.input}: adapting needs images of every label, but none is {listed(missing)}"
        )
    return members


def most_folds(settings: Settings, members: dict[str, list[SheetRow]]) -> int:
    """The number of folds that can each hold every label. With one, nothing can be scored, and it warns."""
    counts = {
        label: len({row.fold or row.group or row.row for row in rows}) for label, rows in members.items()
    }
    if lone := [label for label, count in counts.items() if count == 1]:
        warn(
            f"{settings.input}: the adapted model is not scored. That takes two groups or folds of each "
            f"label, but {listed(lone)} {'have' if lone[1:] else 'has'} only one"
        )
    return min(counts.values())
