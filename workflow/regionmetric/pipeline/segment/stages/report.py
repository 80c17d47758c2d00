"""The report of the segment job."""

from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.records import Drawn
from regionmetric.pipeline.segment.report import TEMPLATE, context
from regionmetric.pipeline.segment.stages.results import Results
from regionmetric.report.page import publish_page


def segment_report(
    task: Task, results: Unit[Results], drawn: dict[str, Unit[Drawn]], files: dict[str, str]
) -> None:
    if (found := results.get(Results)) is None:
        return publish_page(task, None)
    shown = context(found, lambda photo: drawn[photo].load(Drawn, "sketches", "seeds", "truth", "empty"))
    return publish_page(task, found, TEMPLATE, files=files, **shown)
