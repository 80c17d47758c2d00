"""The methods of the diagnose job: a file each, and this table.

function: `(x, y, names, seed, **options) -> estimator` of cells, with `predict_proba`. A saved model keeps
    its training cells, and calls it again.
model: a `classifiers.CellClassifier` or `ImageClassifier`, made with the options.
builds_on: "neighbours", for `cells.neighbours`; a function then gets their mean features too.
    "copies", to learn from the images' copies as other labs might show them.
"""

from functools import partial

from regionmetric.models.method import Method

_CELLS = ("seed", "diagnose.rule", "diagnose.training_cells", "diagnose.inner_folds")
_METRIC = (*_CELLS, "nime", "kernels", "diagnose.metric_cells", "diagnose.landmarks")
_line = partial(Method, __name__, reads=_CELLS)
_nime = partial(_line, reads=_METRIC, builds_on=("neighbours",))

METHODS = {
    "nime-plus": _line(
        model="plus:PlusCells",
        reads=(*_CELLS, "kernels", "diagnose.landmarks"),
        builds_on=("neighbours", "copies"),
    ),
    "nime-ck": _nime(model="kernel_cells:KernelCells", options={"kinds": ("dp", "hd", "mp")}),
    "nime-dp": _nime(model="kernel_cells:KernelCells", options={"kinds": ("dp",)}),
    "nime-hd": _nime(model="kernel_cells:KernelCells", options={"kinds": ("hd",)}),
    "nime-mp": _nime(model="kernel_cells:KernelCells", options={"kinds": ("mp",)}),
    "lmca": _line(model="kernel_cells:KernelCells", reads=_METRIC),
    "lmnn": _line(model="lmnn:LinearCells", reads=_METRIC),
    "kpca-lmca": _line(model="embedded_lmca:KernelPcaLMCA", reads=_METRIC),
    "gplvm-lmca": _line(model="gplvm:GplvmLMCA", reads=_METRIC),
    "pca-forest": _line("forests:pca_forest"),
    "two-step": _line("two_step:TwoStep"),
    "multimodal-src": _line("multimodal_src:MultimodalSRC"),
    "citation-knn": _line(model="citation_knn:CitedCells", reads=("seed",)),
    "smoothed-forest": _line("forests:forest", builds_on=("neighbours",)),
    "pooled": _line(model="pooled:PooledCells", reads=("seed",), builds_on=("copies",)),
}
