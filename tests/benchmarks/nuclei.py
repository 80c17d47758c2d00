"""Detection of nuclei against CRCHistoPhenotypes' centres, matched one to one within 6 pixels."""

import time

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from regionmetric.files.cells import read_cells
from regionmetric.files.photos import read_photo
from regionmetric.jobs.diagnose.settings import CellSettings
from regionmetric.regions.nuclei import find_nuclei
from regionmetric.regions.stains import unmixing
from tests.benchmarks.timing import data_folder


def main():
    folder, settings, counts, seconds = data_folder() / "crchisto", CellSettings(), [], 0
    for number in range(1, 101):
        photo = read_photo(folder / "images" / f"img{number}.jpg")
        start = time.process_time()
        found = find_nuclei(photo, unmixing(photo), settings.pixels, settings.contrast)
        seconds += time.process_time() - start
        true = read_cells(folder / "centres" / f"img{number}.csv").xy
        matched = (maximum_bipartite_matching(csr_array(cdist(found, true) <= 6)) >= 0).sum()
        counts.append((matched, len(found), len(true)))
    # The detector's constants were chosen on every third tile.
    for name, rows in (("all tiles", counts), ("unseen tiles", np.delete(counts, slice(0, None, 3), axis=0))):
        matched, found, true = np.sum(rows, axis=0)
        f1 = 2 * matched / (found + true)
        print(f"{name}: precision {matched / found:.3f}, recall {matched / true:.3f}, F1 {f1:.3f}")
    print(f"{seconds / 100:.3f} CPU seconds a tile")


if __name__ == "__main__":
    main()
