"""What each part of the segmentation methods contributes: prints the ablation table of the docs."""

import argparse
from contextlib import nullcontext
from unittest import mock

import numpy as np

from regionmetric.learn.training import Solution
from regionmetric.models.segment.cut_out import make_scene, run_method
from regionmetric.models.segment.methods.plus.labelling import from_seeds
from regionmetric.models.segment.methods.plus.recipe import Recipe
from regionmetric.settings.run import Settings
from tests.benchmarks.strokes import grabcut_cases, msrc_cases

SETS = ("scribbles-1", "scribbles-2", "lasso", "rect", "msrc")
UNLEARNED = "no metric learning"
# A name of the method table, or the changes to nime-plus's recipe.
VARIANTS = {
    "`nime-plus`": {},
    "no neighbours in the kernel": {"kernels": ("rbf",)},
    UNLEARNED: {},
    "no appearance term": {"appearance": 0},
    "no geodesic term": {"geodesic": 0},
    "no balance": {"balance": 0},
    "no dropping of strays": {"connected": False},
    "no pixel cut": {"refine": False},
    "no colour histograms": {"global_colour": 0},
    "no local colours": {"local_colour": 0},
    "no pull of the seeds": {"stroke_pull": 0, "trimap_pull": 0},
    "`nime-ck`": "nime-ck",
    f"`nime-ck`, {UNLEARNED}": "nime-ck",
    "`lmca` (no neighbours)": "lmca",
    "`nearest-seed`": "nearest-seed",
}


def keep_start(points, triplets, start, *_):
    """Stands in for the solver, so that the classifier works on the kernel PCA start."""
    return Solution(start, [0.0], True)


def masks(case, variants):
    """Each variant's mask, and last the best that whole superpixels allow."""
    settings = Settings()
    scene = make_scene(case.photo, settings)
    for name, variant in variants.items():
        unlearned = mock.patch("regionmetric.learn.training.minimise", keep_start)
        with unlearned if UNLEARNED in name else nullcontext():
            if isinstance(variant, str):
                used = Settings(nime={"lambda": 0.1, "rounds": 1}) if UNLEARNED in name else settings
                yield name, run_method(variant, scene, case.seeds, used).mask
            else:
                yield name, from_seeds(scene, case.seeds, settings, Recipe(**variant)).mask
    regions, asked = scene.regions.labels, (case.truth > 0) & (case.seeds.labels == 0)
    votes = np.bincount(regions[asked] * 256 + case.truth[asked], minlength=(regions.max() + 1) * 256)
    best = votes.reshape(-1, 256).argmax(axis=1)[regions]
    yield "best labelling of the superpixels", np.where(case.seeds.labels > 0, case.seeds.labels, best)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.segment", description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--methods", nargs="+", help="run these methods in place of the ablation")
    options = parser.parse_args()
    variants = {f"`{name}`": name for name in options.methods} if options.methods else VARIANTS
    rows = {}
    for kind in options.sets:
        scores = {}
        for case in msrc_cases() if kind == "msrc" else grabcut_cases(kind):
            for name, mask in masks(case, variants):
                scores.setdefault(name, []).append(case.error(mask) if kind == "lasso" else case.iou(mask))
        first = np.array(next(iter(scores.values())))
        print(f"{kind}: {len(first)} photos", flush=True)
        digits = 2 if kind == "lasso" else 3
        for name, values in scores.items():
            change = values - first
            clear = (
                name.startswith("no ") and abs(change.mean()) > 2 * change.std(ddof=1) / len(change) ** 0.5
            )
            rows.setdefault(name, []).append(
                ("**{}**" if clear else "{}").format(f"{np.mean(values):.{digits}f}")
            )
    print("| |", " | ".join(options.sets), "|\n" + "|---" * (len(options.sets) + 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
