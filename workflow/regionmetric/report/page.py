"""Filling the report's templates."""

import base64
import hashlib
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.study.design import Provenance
from regionmetric.pipeline.study.results import Outcome
from regionmetric.report import sweeps
from regionmetric.report.findings import best_methods, finding, methods_paragraph, sweep_sentence
from regionmetric.report.pictures import data_uri
from regionmetric.report.plots import metric_title
from regionmetric.settings.load import NETWORK_KEYS, PATH_KEYS

_HERE = Path(__file__).parent
_FOLDERS = re.compile(r"(?<![\w./])/(?:[^\s/]+/)+(?=[^\s/])")


def number(value: float | None) -> str:
    """A score as the report and the command print it."""
    if value is None or not math.isfinite(value):
        return "\N{EN DASH}"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def publish_page(task: Task, outcome: Outcome | None, template: Path | None = None, **context: Any) -> None:
    """Publish report.html, which opens offline; without an `outcome`, it says only what went wrong.

    `template` extends page.html, which shows the scores, sweeps, problems, methods and settings.
    It takes `methods` and `data`, a sentence on the items, from the `context`, and may take `tally`, a
    sentence on what was counted, and `files`, the names of each item's files. All values are escaped;
    `| number` formats a score, and `| jpeg` a picture.
    """
    template = template or _HERE / "page.html"
    loader = FileSystemLoader([template.parent, _HERE])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"number": number, "jpeg": data_uri, "metric": metric_title}
    environment.globals["files"] = context.get("files", {})
    private, script = _without_folders(outcome.about if outcome else None), (_HERE / "page.js").read_text()
    frame: dict[str, Any] = {
        "errors": [(item, private(text)) for item, text in task.notes.errors],
        "warnings": [(item, private(text)) for item, text in task.notes.warnings],
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "outcome": outcome,
    }
    if outcome:
        comparison, used = outcome.comparison, outcome.about.used.items()
        opening = [finding(outcome), context.get("tally")]
        if outcome.about.settings["job"] == "predict":
            opening.reverse()
        frame |= {
            "comparison": comparison,
            "headline": comparison.headline(),
            "metrics": list(dict.fromkeys(name for row in outcome.summary.values() for name in row)),
            "best": best_methods(comparison),
            "opening": opening,
            "differences": [one for one in outcome.certainty.differences if one.metric == comparison.primary],
            "sweep": sweeps.view(comparison),
            "sweep_sentence": sweep_sentence(outcome),
            "paragraph": methods_paragraph(
                outcome, context["data"], context["methods"], context.get("uses_features", True)
            ),
            "settings": {key: [private(str(v)) for v in values if v is not None] for key, values in used},
        }
    page = environment.get_template(template.name).render(frame | context)
    task.publish("report.html", page.encode(errors="replace"))


def _without_folders(about: Provenance | None) -> Callable[[str], str]:
    """Takes the folders out of the paths in a text, since a report is passed on."""
    given = (
        [about.settings.get(key) for key in (*PATH_KEYS, *NETWORK_KEYS)] + [*about.inputs] if about else []
    )
    # Folders that are known may have spaces in their names.
    known = {str(Path(path).parent) + "/" for path in given if path and Path(path).is_absolute()} - {"//"}

    def private(text: str) -> str:
        for folder in sorted(known, key=len, reverse=True) if "/" in text else ():
            text = text.replace(folder, "")
        return _FOLDERS.sub("", text)

    return private
