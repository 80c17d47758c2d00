"""What a run shows, and how it was done, in sentences."""

from collections.abc import Sequence

from scipy.special import bdtr

from regionmetric.pipeline.study.comparison import Comparison
from regionmetric.pipeline.study.results import Outcome
from regionmetric.report.plots import metric_title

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
    text = f"{_joined(best)} {'share' if best[1:] else 'has'} the highest {metric}, {score}."
    gaps = [one for one in outcome.certainty.differences if one.metric == comparison.primary]
    ahead = [one.against for one in gaps if one.low is not None and one.low > 0]
    behind = [one.against for one in gaps if one.high is not None and one.high < 0]
    rest = [one for one in gaps if one.against not in (*ahead, *behind)]
    # The mean's interval allows for a rare total failure, so it can hold 0 although nearly all items agree.
    counted = rest if outcome.certainty.groups == outcome.certainty.items else []
    better = [one.against for one in counted if _mostly(one.higher, one.lower)]
    worse = [one.against for one in counted if _mostly(one.lower, one.higher)]
    ways = {
        "is ahead of": ahead,
        "is behind": behind,
        "wins on more items than it loses against": better,
        "loses on more items than it wins against": worse,
        "cannot be told from": [one.against for one in rest if one.against not in (*better, *worse)],
    }
    parts = [f"{way} {_joined(names)}" for way, names in ways.items() if names]
    caveat = " Such a count of items leaves the difference of the means open." * bool(better or worse)
    return f"{text} On these items, {main} {'; it '.join(parts)}.{caveat}" if parts else text


def _mostly(wins: int | None, losses: int | None) -> bool:
    """Whether a two-sided sign test at 5% favours the wins."""
    return bool(wins and losses is not None and bdtr(losses, wins + losses, 0.5) < 0.025)


def methods_paragraph(outcome: Outcome, data: str, methods: Sequence[str]) -> str:
    """`data` is the job's sentence on the items."""
    about, comparison, certainty = outcome.about, outcome.comparison, outcome.certainty
    settings, sentences = about.settings, [data]
    others = f", compared with {_joined(methods[1:])}" * (len(methods) > 1)
    saved = _SOURCES.get(settings["job"], "")
    features = _NETWORKS.get(settings["features"], "hand-crafted filters")
    described = f"; features came from {features}" * (
        "photos.page" in about.used and about.settings["cells.measurements"] != "only"
    )
    if methods:
        sentences.append(f"The method was {methods[0]}{saved}{others}{described}.")
    folds = {row.fold for row in comparison.nested if row.repeat == 0} - {"all"}
    if certainty.items and settings["job"] in ("diagnose", "adapt", "tag"):
        source = (
            "given with the data" if comparison.given_folds else f"drawn with the seed {comparison.seeds[0]}"
        )
        how = f"by cross-validation in {len(folds)} folds" if len(folds) > 1 else "on one held-out fold"
        grouped = certainty.groups < certainty.items
        kept = f"each of {certainty.groups:,} groups lay in one fold" if grouped else "no groups were given"
        sentences.append(f"{certainty.items:,} items were scored {how}, {source}; {kept}.")
    if len(comparison.points) > 1:
        keys = _joined(list(comparison.points[0]))
        sentences.append(
            f"For each fold, {keys} was chosen among {len(comparison.points)} points without that fold."
        )
    if certainty.groups > 1:
        sentences.append("The 95% intervals extend Clopper and Pearson's to bounded scores of whole groups.")
    versions = ", ".join(f"{name} {version}" for name, version in about.versions.items())
    papers = [paper for key, paper in _PAPERS.items() if any(key in method for method in methods)]
    sentences.append(f"The software was {versions}.")
    sentences += [f"The methods build on {_joined(papers)}."] * bool(papers)
    return " ".join(sentences)


def _joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
