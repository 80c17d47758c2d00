"""The report of the tag job."""

from typing import Any

from regionmetric.engine.task import Published, Task, Unit
from regionmetric.jobs.tag.report import TEMPLATE, context
from regionmetric.jobs.tag.stages.results import Results
from regionmetric.report.page import publish_page


def tag_report(task: Task, results: Unit[Results], drawn: list[Unit[Any]]) -> None:
    if (found := results.get(Results)) is None:
        return publish_page(task, None)
    shown = context(found)
    paths = {f"overlays/{item['id']}.jpg": item for _, items in shown["examples"] for item in items}
    for shard in filter(None, (unit.get(Published) for unit in drawn)):
        for path in paths.keys() & shard.published.keys():
            paths[path]["picture"] = shard.published[path]
    return publish_page(task, found, TEMPLATE, **shown)
