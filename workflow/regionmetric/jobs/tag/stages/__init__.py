"""What the rules of the tag job run: read records, call the library, return a record."""

from typing import TYPE_CHECKING

from regionmetric.engine.graph import unloaded

if TYPE_CHECKING:
    from regionmetric.jobs.tag.stages.assigner import tag_assigner
    from regionmetric.jobs.tag.stages.bags import tag_bags
    from regionmetric.jobs.tag.stages.choice import tag_choice
    from regionmetric.jobs.tag.stages.draw import tag_draw
    from regionmetric.jobs.tag.stages.fit import tag_fit, tag_predict
    from regionmetric.jobs.tag.stages.network_regions import tag_deep
    from regionmetric.jobs.tag.stages.regions import tag_regions
    from regionmetric.jobs.tag.stages.report import tag_report
    from regionmetric.jobs.tag.stages.results import tag_results
    from regionmetric.jobs.tag.stages.search import tag_search
else:
    __getattr__ = unloaded(__name__)
