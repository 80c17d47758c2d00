"""What the rules of the segment job run: read records, call the library, return a record."""

from typing import TYPE_CHECKING

from regionmetric.pipeline.engine.graph import unloaded

if TYPE_CHECKING:
    from regionmetric.pipeline.segment.stages.apply import segment_apply
    from regionmetric.pipeline.segment.stages.carry import segment_carry
    from regionmetric.pipeline.segment.stages.choice import segment_choice
    from regionmetric.pipeline.segment.stages.draw import segment_draw
    from regionmetric.pipeline.segment.stages.embed import segment_deep
    from regionmetric.pipeline.segment.stages.fit import segment_fit, segment_fit_series
    from regionmetric.pipeline.segment.stages.kernels import segment_kernels
    from regionmetric.pipeline.segment.stages.model import segment_examples, segment_model
    from regionmetric.pipeline.segment.stages.report import segment_report
    from regionmetric.pipeline.segment.stages.results import segment_results
    from regionmetric.pipeline.segment.stages.save import segment_save
    from regionmetric.pipeline.segment.stages.score import segment_score
    from regionmetric.pipeline.segment.stages.simulate import segment_simulate
    from regionmetric.pipeline.segment.stages.slide import segment_slide, segment_window
    from regionmetric.pipeline.segment.stages.split import segment_split
    from regionmetric.pipeline.segment.stages.superpixels import features, graphs
else:
    __getattr__ = unloaded(__name__)
