"""What a measure run did and found, in sentences."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from regionmetric.files.records import Record
from regionmetric.pipeline.measure.conditions import Estimate
from regionmetric.pipeline.measure.records import Results
from regionmetric.report.findings import FAILED, fates
from regionmetric.text import counted, listed

_ANSWERS = 4


def amount(value: float, sign: str = "") -> str:
    """A measurement of any size, with four digits or all of its whole ones."""
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"


def name_of(estimate: Estimate) -> str:
    return ", ".join(value or "(blank)" for value in estimate.condition) or "all images"


def title(done: Sequence[Record]) -> str:
    return f"{counted(sum(item['count'] for item in done), 'object')} in {counted(len(done), 'image')}"


def lead(results: Results, done: Sequence[Record]) -> str:
    """The classes, the objects that were left out, and the clicks that missed."""
    sentences = []
    counts = {name: sum(item[f"count_{name}"] for item in done) for name in results.classes}
    if total := sum(counts.values()):
        shares = [f"{count:,} {name} ({count / total:.1%})" for name, count in counts.items()]
        sentences.append(f"Over all images, there are {listed(shares, 12)}.")
    if counts and (unclassified := sum(item["count"] for item in done) - total):
        sentences.append(
            f"No share includes the {counted(unclassified, 'object')} without a value to classify."
        )
    if reasons := [f"{count:,} {reason}" for reason, count in results.left_out.items() if count]:
        sentences.append(f"Left out: {', '.join(reasons)}.")
    else:
        sentences.append("No object was left out.")
    if fit := results.fit:
        missed = sum(fit.missed.values())
        sentences.append(
            f"Of {counted(fit.clicks, 'click')} in {counted(len(fit.missed), 'image')}, "
            f"{missed or 'none'} missed the measured objects."
        )
        if not fit.true:
            sentences.append("There are too few clicks to score the classes.")
    return " ".join(sentences)


def answers(compared: Mapping[str, Sequence[Estimate]], unit_kind: str) -> list[str]:
    """A sentence on each quantity that the run was set up for: the classes, or else children or ratios."""
    for start in ("h_score", "share_", "mean_children", "median_ratio_"):
        if names := [name for name in compared if name.startswith(start)]:
            return [text for name in names[:_ANSWERS] if (text := _answer(compared[name], unit_kind))]
    return []


def _answer(estimates: Sequence[Estimate], unit_kind: str) -> str:
    """How one quantity differs from the control. Many conditions are left to the table."""
    if not 1 < len(estimates) <= 4 or estimates[1].difference is None:
        return ""
    control, *others = estimates
    parts = []
    for estimate in others:
        low, high = estimate.difference_low, estimate.difference_high
        if low is not None and high is not None:
            doubt = f"95% interval {amount(low)} to {amount(high)}"
        elif min(len(estimate.units), len(control.units)) == 1:
            doubt = f"one {unit_kind} gives no interval"
        else:
            doubt = f"the {unit_kind}s do not vary, so there is no interval"
        difference = amount(estimate.mean - control.mean, "+")
        parts.append(f"{amount(estimate.mean)} in {name_of(estimate)} (difference {difference}; {doubt})")
    return f"The {control.quantity} is {amount(control.mean)} in {name_of(control)}, and {', '.join(parts)}."


def comparing(results: Results, conditions: Sequence[Estimate]) -> str:
    """What is compared with what, and what the units cannot show. There is an estimate of each condition."""
    kind = results.unit_kind
    sentences = [f"The unit is the {kind}, and never the single object."]
    if not results.by:
        sentences.append("No column makes conditions; to compare some, name one in measure.by.")
        return " ".join(sentences)
    sentences.append(f"A condition is a value of {' and '.join(results.by)}.")
    compared = [estimate for estimate in conditions if estimate.difference is not None]
    if compared:
        sentences.append(f"Differences are from {name_of(conditions[0])}.")
    elif len(conditions) > 1:
        sentences.append("No image of the control could be done, so there are no differences.")
    if single := [name_of(estimate) for estimate in conditions if len(estimate.units) == 1]:
        sentences.append(
            f"There is only one {kind} of {listed(single, joint='; ')}. That gives no interval, and cannot "
            f"tell an effect of the condition from the way that {kind}s vary."
        )
    if any(estimate.difference_low is not None for estimate in compared):
        sentences.append("Each interval holds by itself; among many, one in twenty misses by chance.")
    if kind == "image" and len(single) < len(conditions):
        sentences.append("If images share a well, an animal or a patient, name that in a column group.")
    return " ".join(sentences)


def procedure(results: Results) -> str:
    """The start of the paragraph on methods."""
    settings = results.about.settings
    done = sum(item["status"] == "done" for item in results.items)
    sentences = [
        fates(counted(len(results.items), "image"), {"measured": done, FAILED: len(results.items) - done})
    ]
    for role in ("objects", "children", "whole_cells"):
        if source := settings[role]:
            how = "found by the model" if source.endswith(".h5") else "read from"
            sentences.append(f"The {role.replace('_', ' ')} were {how} {Path(source).name}.")
    if settings["job"] == "predict":
        sentences.append(f"The recipe was that of the saved {Path(settings['model']).name}.")
    for key, unit in (("measure.ring", "pixels"), ("measure.ring_um", "µm")):
        if width := settings[key]:
            sentences.append(f"Each object had a ring of {width:g} {unit}, as far as its neighbours allowed.")
    if stains := settings["measure.stains"]:
        sentences.append(f"The stains {stains} were measured as optical densities.")
    if thresholds := settings["measure.thresholds"]:
        values = ", ".join(f"{value:g}" for value in thresholds)
        sentences.append(f"The classes were divided at {values} in {settings['measure.classify']}.")
    if fit := results.fit:
        sentences.append(
            f"The classes were learned from {counted(fit.clicks - sum(fit.missed.values()), 'click')}."
        )
        if fit.true:
            held_out = "whole images or groups" if fit.whole_images else "single clicks"
            sentences.append(f"They were scored by cross-validation that left out {held_out}.")
    if any(estimate.low is not None for estimate in results.estimates):
        sentences.append(f"Means of {results.unit_kind}s have Student's 95% intervals.")
    pairings = {estimate.paired for estimate in results.estimates if estimate.difference_low is not None}
    if False in pairings:
        sentences.append("Unpaired differences have Welch's intervals.")
    if True in pairings:
        sentences.append(
            f"Conditions with the same {results.unit_kind}s as the control were compared in pairs."
        )
    return " ".join(sentences)
