"""What the rules of the tag job run: read records, call the library, return a record."""

from typing import TYPE_CHECKING

from regionmetric.pipeline.engine.graph import unloaded

if TYPE_CHECKING:
    from regionmetric.pipeline.tag.stages.assigner import tag_assigner
    from regionmetric.pipeline.tag.stages.bags import tag_bags
    from regionmetric.pipeline.tag.stages.choice import tag_choice
    from regionmetric.pipeline.tag.stages.draw import tag_draw
    from regionmetric.pipeline.tag.stages.fit import tag_fit
    from regionmetric.pipeline.tag.stages.predict import tag_predict
    from regionmetric.pipeline.tag.stages.regions import tag_deep, tag_regions
    from regionmetric.pipeline.tag.stages.report import tag_report
    from regionmetric.pipeline.tag.stages.results import tag_results
    from regionmetric.pipeline.tag.stages.search import tag_search
else:
    __getattr__ = unloaded(__name__)
