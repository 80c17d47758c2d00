"""What the rules of the measure job run: read records, call the library, return a record."""

from typing import TYPE_CHECKING

from regionmetric.pipeline.engine.graph import unloaded

if TYPE_CHECKING:
    from regionmetric.pipeline.measure.stages.classes import measure_classes
    from regionmetric.pipeline.measure.stages.fit import measure_fit
    from regionmetric.pipeline.measure.stages.objects import measure_objects, measure_slide, measure_windows
    from regionmetric.pipeline.measure.stages.report import measure_report
    from regionmetric.pipeline.measure.stages.results import measure_results
else:
    __getattr__ = unloaded(__name__)
