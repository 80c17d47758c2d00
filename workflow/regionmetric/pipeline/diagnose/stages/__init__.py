"""What the rules of the diagnose job run: read records, call the library, return a record."""

from typing import TYPE_CHECKING

from regionmetric.pipeline.engine.graph import unloaded

if TYPE_CHECKING:
    from regionmetric.pipeline.diagnose.stages.cells import diagnose_cells, diagnose_deep, diagnose_tiles
    from regionmetric.pipeline.diagnose.stages.draw import diagnose_draw
    from regionmetric.pipeline.diagnose.stages.fit import diagnose_fit
    from regionmetric.pipeline.diagnose.stages.map import diagnose_map
    from regionmetric.pipeline.diagnose.stages.predict import diagnose_predict, diagnose_score
    from regionmetric.pipeline.diagnose.stages.report import diagnose_report
    from regionmetric.pipeline.diagnose.stages.results import diagnose_results
    from regionmetric.pipeline.diagnose.stages.rows import diagnose_join, diagnose_rows
else:
    __getattr__ = unloaded(__name__)
