"""What a run shows, and how it was done, in sentences."""

from collections.abc import Mapping, Sequence

from scipy.special import bdtr

from regionmetric.pipeline.study.certainty import Certainty, Difference
from regionmetric.pipeline.study.comparison import Comparison
from regionmetric.pipeline.study.results import Outcome
from regionmetric.report.plots import metric_title
from regionmetric.text import counted, joined

FAILED = "left out because of an error"
_MOST_RIVALS = 3
_PAPERS = {
    "nime": "NIME (Shi, Li, Gao, Cao and Shen, AAAI 2017)",
    "rb2c": "RB2C (Verma and Jawahar, ACM Multimedia 2016)",
}
_NETWORKS = {"dinov2": "DINOv2 (Oquab et al. 2023)", "sam2": "SAM 2 (Ravi et al. 2024)"}
_SOURCES = {"predict": " from a saved model", "adapt": " from a saved model, adapted to these data"}


def best_methods(comparison: Comparison) -> list[str]:
    """Those with the highest primary score, as it is printed."""
    scores = {name: row.get(comparison.primary) for name, row in comparison.headline().items()}
    known = {name: round(score, 3) for name, score in scores.items() if score is not None}
    return [name for name, score in known.items() if score == max(known.values())]


def finding(outcome: Outcome) -> str:
    """Which method is best, and whether the items can tell."""
    comparison = outcome.comparison
    if not (best := best_methods(comparison)):
        return ""
    headline, metric = comparison.headline(), metric_title(comparison.primary)
    score, main = f"{headline[best[0]][comparison.primary]:.3f}", next(iter(headline))
    if len(headline) == 1:
        return f"The {metric} of {main} is {score}."
    sentences = [f"{joined(best)} {'share' if best[1:] else 'has'} the highest {metric}, {score}."]
    certainty = outcome.certainty
    gaps = [gap for gap in certainty.differences if gap.metric == comparison.primary]
    gaps.sort(key=lambda gap: gap.difference)
    sentences += [_against(gap, certainty) for gap in gaps[:_MOST_RIVALS]]
    if gaps[_MOST_RIVALS:]:
        sentences.append("The table has the weaker methods.")
    return " ".join(sentences)


def _against(gap: Difference, certainty: Certainty) -> str:
    """How far the main method is from another, on how many items, and whether chance could explain it."""
    higher = gap.higher or 0
    lower = gap.lower or 0
    total = higher + lower + (gap.equal or 0)
    if total and not (higher or lower):
        return f"{gap.method} and {gap.against} score the same on every item."
    is_ahead = gap.difference >= 0
    wins, losses = (higher, lower) if is_ahead else (lower, higher)
    way = "higher" if is_ahead else "lower"
    text = f"{gap.method} scores {abs(gap.difference):.3f} {way} than {gap.against}"
    if not round(gap.difference, 3):
        text = f"{gap.method} scores within 0.001 of {gap.against}"
    if total:
        text += f" on average, and {way} on {wins:,} of {counted(total, 'item')}"
        if losses:
            text += f" but {'lower' if is_ahead else 'higher'} on {losses:,}"
    if gap.low is None or gap.high is None:
        return f"{text}; one item or group gives no interval."
    if gap.low > 0 or gap.high < 0:
        low, high = sorted((abs(gap.low), abs(gap.high)))
        return f"{text} (95% interval of the difference {low:.3f} to {high:.3f})."
    # The mean's interval allows for a rare total failure, so it can hold 0 although nearly all items agree.
    if total and certainty.groups == certainty.items:
        p = 2 * bdtr(min(wins, losses), wins + losses, 0.5)
        if p < 0.05:
            chance = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
            return f"{text}, which is unlikely by chance (sign test, {chance})."
    return f"{text}, which could be chance."


def fates(data: str, counts: Mapping[str, int]) -> str:
    """A sentence on what became of the `data`. The keys of `counts` follow "was" or "were"."""
    parts = [f"{count:,} {'was' if count == 1 else 'were'} {fate}" for fate, count in counts.items() if count]
    return f"Of {data}, {joined(parts)}."


def sweep_sentence(outcome: Outcome) -> str:
    """How the main method's sweep point was settled; empty without a sweep."""
    comparison = outcome.comparison
    if len(comparison.points) < 2:
        return ""
    keys = joined(list(comparison.points[0]))
    main = next(iter(comparison.headline()), None)
    tried = [row for row in comparison.tried if (row.method, row.repeat) == (main, 0)]
    pooled = [row for row in tried if row.fold == "all" and row.scores.get(comparison.primary) is not None]
    if not pooled:
        return f"No score could choose among the values of {keys}, so the first were used."
    if len(pooled) == 1:
        return f"Only one point of the sweep over {keys} gave scores, so nothing was chosen."
    if outcome.about.settings["job"] == "segment" and outcome.certainty.items == 1:
        return f"One scored picture cannot also choose {keys}, so it was scored at the first point."
    if len({(row.fold, repr(row.scores)) for row in tried}) == len({row.fold for row in tried}):
        return f"All {len(pooled)} points of the sweep over {keys} gave the same scores."
    return f"For each fold, {keys} was chosen among {len(pooled)} points without that fold."


def methods_paragraph(outcome: Outcome, data: str, methods: Sequence[str], uses_features: bool) -> str:
    """`data` is the job's sentence on the items, and `methods` are those that gave results.

    `uses_features` is false if the main method does not heed the setting `features`.
    """
    sentences = [
        data,
        _method_sentence(outcome, methods, uses_features),
        _scoring_sentence(outcome),
        sweep_sentence(outcome),
    ]
    if outcome.certainty.groups > 1:
        sentences.append("The 95% intervals extend Clopper and Pearson's to bounded scores of whole groups.")
    versions = ", ".join(f"{name} {version}" for name, version in outcome.about.versions.items())
    sentences.append(f"The software was {versions}.")
    if papers := [paper for key, paper in _PAPERS.items() if any(key in method for method in methods)]:
        sentences.append(f"The methods build on {joined(papers)}.")
    return " ".join(filter(None, sentences))


def _method_sentence(outcome: Outcome, methods: Sequence[str], uses_features: bool) -> str:
    if not methods:
        return ""
    settings = outcome.about.settings
    text = f"The method was {methods[0]}{_SOURCES.get(settings['job'], '')}"
    if methods[1:]:
        text += f", {'compared with' if outcome.certainty.items else 'run beside'} {joined(methods[1:])}"
    if uses_features and "photos.page" in outcome.about.used and settings["cells.measurements"] != "only":
        sources = [_NETWORKS.get(name, "hand-crafted filters") for name in outcome.about.used["features"]]
        text += f"; features came from {' or '.join(sources)}"
    return f"{text}."


def _scoring_sentence(outcome: Outcome) -> str:
    """How many items were scored, in which folds and groups. Segment and measure say so themselves."""
    comparison, certainty = outcome.comparison, outcome.certainty
    if not (certainty.items and outcome.about.settings["job"] in ("diagnose", "adapt", "tag")):
        return ""
    folds = {row.fold for row in comparison.nested if row.repeat == 0} - {"all"}
    how = f"by cross-validation in {len(folds)} folds" if len(folds) > 1 else "on one held-out fold"
    source = "given with the data" if comparison.given_folds else f"drawn with the seed {comparison.seeds[0]}"
    ungrouped = certainty.items - certainty.grouped
    groups = "no groups were given"
    if certainty.grouped:
        whose = f"{certainty.grouped:,} of them" if ungrouped else "they"
        named = counted(certainty.groups - ungrouped, "group")
        groups = f"{whose} belong to {named}, and no model was scored on a group that it had learned from"
    verb = "was" if certainty.items == 1 else "were"
    return f"{counted(certainty.items, 'item')} {verb} scored {how}, {source}; {groups}."
