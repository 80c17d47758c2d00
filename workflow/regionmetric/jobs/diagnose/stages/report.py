"""The report of the diagnose job."""

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.diagnose.records import Drawn
from regionmetric.jobs.diagnose.report import TEMPLATE, context, worst_first
from regionmetric.jobs.diagnose.stages.results import Results
from regionmetric.report.page import publish_page


def diagnose_report(task: Task, results: Unit[Results], drawn: list[Unit[Drawn]]) -> None:
    if (found := results.get(Results)) is None:
        return publish_page(task, None)
    shown = {item["id"]: dict(item) for item in worst_first(found.items)}
    for chunk in filter(None, (unit.get(Drawn) for unit in drawn)):
        for name in shown.keys() & chunk.thumbnails.keys():
            shown[name]["picture"], shown[name]["classes"] = chunk.thumbnails[name]
    pictured = [item for item in shown.values() if "picture" in item]
    return publish_page(task, found, TEMPLATE, **context(found, pictured))
