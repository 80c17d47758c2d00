"""Filling the report's templates."""

import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from regionmetric.engine.task import Task
from regionmetric.report import sweeps
from regionmetric.report.pictures import data_uri
from regionmetric.report.plots import metric_title
from regionmetric.study.comparison import Comparison
from regionmetric.study.results import Outcome


def number(value: float | None) -> str:
    """A score as the report and the command print it."""
    if value is None or not math.isfinite(value):
        return "\N{EN DASH}"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def publish_page(task: Task, outcome: Outcome | None, template: Path | None = None, **context: Any) -> None:
    """Publish report.html, which opens offline; without an `outcome`, it says only what went wrong.

    `template` extends page.html, which shows the scores, sweeps, problems and settings. All values are
    escaped; `| number` formats a score, and `| jpeg` a picture.
    """
    template = template or Path(__file__).with_suffix(".html")
    loader = FileSystemLoader([template.parent, Path(__file__).parent])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": number, "jpeg": data_uri, "metric": metric_title}
    comparison = outcome.comparison if outcome else Comparison()
    rows = outcome.summary.values() if outcome else []
    frame = {
        "comparison": comparison,
        "headline": comparison.headline(),
        "metrics": list(dict.fromkeys(name for row in rows for name in row)),
        "differences": sweeps.differences(comparison),
        "sweep_plots": sweeps.plots(comparison),
        **vars(task.notes),
        **({"settings": outcome.settings, "versions": outcome.versions} if outcome else {}),
    }
    page = environment.get_template(template.name).render(frame | context)
    task.publish("report.html", page.encode(errors="replace"))
