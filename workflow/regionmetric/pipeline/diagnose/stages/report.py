"""The report of the diagnose job."""

from regionmetric.pipeline.diagnose.records import Drawn
from regionmetric.pipeline.diagnose.report import TEMPLATE, context
from regionmetric.pipeline.diagnose.stages.results import Results
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.report.page import publish_page


def diagnose_report(task: Task, results: Unit[Results], drawn: list[Unit[Drawn]]) -> None:
    if (outcome := results.get(Results)) is None:
        return publish_page(task, None)
    chunks = filter(None, (unit.get(Drawn) for unit in drawn))
    sketches = (pair for chunk in chunks for pair in chunk.sketches.items())
    return publish_page(task, outcome, TEMPLATE, **context(outcome, sketches))
