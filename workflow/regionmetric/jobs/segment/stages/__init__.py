"""What the rules of the segment job run: read records, call the library, return a record."""

from typing import TYPE_CHECKING

from regionmetric.engine.graph import unloaded

if TYPE_CHECKING:
    from regionmetric.jobs.segment.stages.apply import segment_apply
    from regionmetric.jobs.segment.stages.carry import segment_carry
    from regionmetric.jobs.segment.stages.choice import segment_choice
    from regionmetric.jobs.segment.stages.draw import segment_draw
    from regionmetric.jobs.segment.stages.embed import segment_deep
    from regionmetric.jobs.segment.stages.fit import segment_fit
    from regionmetric.jobs.segment.stages.kernels import segment_kernels
    from regionmetric.jobs.segment.stages.model import segment_examples, segment_model
    from regionmetric.jobs.segment.stages.report import segment_report
    from regionmetric.jobs.segment.stages.results import segment_results
    from regionmetric.jobs.segment.stages.save import segment_save
    from regionmetric.jobs.segment.stages.score import segment_score
    from regionmetric.jobs.segment.stages.simulate import segment_simulate
    from regionmetric.jobs.segment.stages.slide import segment_slide, segment_window
    from regionmetric.jobs.segment.stages.split import segment_split
    from regionmetric.jobs.segment.stages.superpixels import features, graphs
else:
    __getattr__ = unloaded(__name__)
