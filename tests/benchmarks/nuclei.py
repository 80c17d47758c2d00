"""The detector of nuclei: F1 on CRCHistoPhenotypes' centres, and panoptic quality on MoNuSeg's outlines."""

import time

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage.draw import polygon

from regionmetric.files.marks.cells import read_cells
from regionmetric.models.diagnose.describe import describe
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.regions.objects.scores import score_objects
from regionmetric.settings.diagnose import CellSettings
from tests.benchmarks.outlines import outlined
from tests.benchmarks.timing import data_folder
from tests.scenes import read_photo


def centres():
    folder, counts, start = data_folder() / "crchisto", [], time.process_time()
    for number in range(1, 101):
        photo = read_photo(folder / "images" / f"img{number}.jpg")
        found = describe(photo, None, CellSettings(), CellSpec()).features.centres
        true = read_cells(folder / "centres" / f"img{number}.csv").xy
        matched = (maximum_bipartite_matching(csr_array(cdist(found, true) <= 6)) >= 0).sum()
        counts.append((matched, len(found), len(true)))
    # The detector's constants were chosen on every third tile, and on monuseg/train.
    for name, rows in (("all tiles", counts), ("unseen tiles", np.delete(counts, slice(0, None, 3), axis=0))):
        matched, found, true = np.sum(rows, axis=0)
        f1 = 2 * matched / (found + true)
        print(f"{name}: precision {matched / found:.3f}, recall {matched / true:.3f}, F1 {f1:.3f}")
    print(f"{(time.process_time() - start) / 100:.3f} CPU seconds to find and describe a tile's cells")


def outlines(name):
    qualities = []
    for picture, truth in outlined(name).values():
        ids = np.zeros_like(truth)
        cells = describe(
            picture.rgb(), None, CellSettings(), CellSpec.of_training(CellSettings(), [0.25]), 0.25
        )
        for number, outline in enumerate(cells.shapes.outlines, 1):
            ids[polygon(*(outline.T[::-1] - 0.5), ids.shape)] = number
        qualities.append(score_objects(ids, truth).panoptic_quality)
    print(f"{name}: panoptic quality {np.mean(qualities):.3f}")


if __name__ == "__main__":
    outlines("monuseg/train")
    outlines("monuseg/test")
    centres()
