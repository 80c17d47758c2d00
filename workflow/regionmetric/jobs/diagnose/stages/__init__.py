"""What the rules of the diagnose job run: read records, call the library, return a record."""

from typing import TYPE_CHECKING

from regionmetric.engine.graph import unloaded

if TYPE_CHECKING:
    from regionmetric.jobs.diagnose.stages.cells import diagnose_cells
    from regionmetric.jobs.diagnose.stages.draw import diagnose_draw
    from regionmetric.jobs.diagnose.stages.fit import diagnose_fit
    from regionmetric.jobs.diagnose.stages.map import diagnose_map
    from regionmetric.jobs.diagnose.stages.patches import diagnose_deep
    from regionmetric.jobs.diagnose.stages.predict import diagnose_predict
    from regionmetric.jobs.diagnose.stages.report import diagnose_report
    from regionmetric.jobs.diagnose.stages.results import diagnose_results
    from regionmetric.jobs.diagnose.stages.tiles import diagnose_tiles
else:
    __getattr__ = unloaded(__name__)
