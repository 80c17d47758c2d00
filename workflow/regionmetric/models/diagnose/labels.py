"""The labels of a sheet as ordered classes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from regionmetric.errors import InputError, warn
from regionmetric.limits import MAX_CLASSES
from regionmetric.text import listed, word_key

NO_CELLS = "no cells"
UNDECIDED = "undecided"
_NEGATIVE = ("benign", "normal", "negative", "neg", "healthy", "control", "none", "no", "false", "0")
POSITIVE = ("tumor", "tumour", "cancer", "carcinoma", "malignant", "positive")


def is_negative(label: str) -> bool:
    """Whether the label says that nothing is wrong, as `healthy` and `non-tumour` do."""
    words = re.split(r"[ _-]", word_key(label))
    denied = re.fullmatch(rf"(non?|not)[ _-]?({'|'.join(POSITIVE)})(ous)?", word_key(label))
    return bool(denied) or (words[0] in _NEGATIVE and words[1:] in ([], ["tissue"], ["control"]))


def check_rule(rule: str, classes: Sequence[str], source: object) -> None:
    if rule == "any" and len(classes) > 2:
        raise InputError(f"{source}: diagnose.rule 'any' needs two labels, not {listed(classes)}")


def order_classes(labels: Iterable[str], positive: str | None, source: object) -> list[str]:
    """The different labels of these images, in order; of two, the positive one comes last."""
    counts = Counter(labels)
    classes = sorted(counts)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{source}: diagnose needs 2 to {MAX_CLASSES} different labels, "
            f"not {len(classes)} ({listed(classes)})"
        )
    if lone := [label for label in classes if counts[label] == 1]:
        warn(f"{source}: only one image has the label {listed(lone)}, so its fold cannot learn it")
    if positive is None:
        chosen = [label for label in classes if not is_negative(label)]
        chosen = [label for label in chosen if word_key(label) in POSITIVE] or chosen
    elif not (chosen := [label for label in classes if word_key(label) == word_key(positive)]):
        raise InputError(f"{source}: diagnose.positive is {positive!r}, but the labels are {listed(classes)}")
    if len(classes) > 2:
        if positive is not None:
            warn(
                f"{source}: diagnose.positive has no effect with more than two labels; each has its own score"
            )
        return classes
    if len(chosen) != 1:
        warn(f"{source}: {classes[1]!r} is taken as the positive label; set diagnose.positive to choose")
        return classes
    return sorted(classes, key=lambda label: label in chosen)
