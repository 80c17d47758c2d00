"""SAM 2's blended masks on the GrabCut photos, without the learned metric and the pixel cut."""

import numpy as np

from regionmetric.files.marks.seeds import read_trimap
from regionmetric.files.marks.truth import read_truth
from regionmetric.files.pictures.listing import pair
from regionmetric.models.segment.embedding import embed
from regionmetric.models.segment.methods.plus.prompts import sam_evidence
from regionmetric.pipeline.segment.scores import mask_scores
from regionmetric.settings.run import Settings
from tests.benchmarks.timing import data_folder
from tests.listing import list_images
from tests.scenes import read_photo, read_seeds

SETS = {
    "scribbles-1": (read_seeds, "iou"),
    "scribbles-2": (read_seeds, "iou"),
    "lasso": (read_trimap, "error_unknown"),
}


def main():
    folder, settings = data_folder() / "grabcut", Settings(features="sam2")
    photos = list_images(folder / "images")
    files = {name: pair(photos, folder / name) for name in (*SETS, "truth")}
    scores = {name: [] for name in SETS}
    for key, path in photos.items():
        photo = read_photo(path, settings.photos)
        deep, shape = embed(photo, settings), photo.shape[:2]
        truth = read_truth(files["truth"][key], shape, "object", 1, 2)
        for name, (read, metric) in SETS.items():
            seeds = read(files[name][key], shape)
            drawn = sam_evidence(deep, seeds, shape, settings.deep).argmax(axis=0) + 1
            mask = np.where(seeds.labels > 0, seeds.labels, drawn)
            scores[name].append(mask_scores(mask, truth, seeds.labels == 0, 1)[metric])
    for name, values in scores.items():
        print(f"{name}\t{SETS[name][1]}\t{np.mean(values):.4f}")


if __name__ == "__main__":
    main()
