"""nime-plus: the learned metric says what a region looks like, the region graph what it is attached to."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from regionmetric.files.marks.seeds import Marks
from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import bandwidths, kernel_columns
from regionmetric.learn.maxflow import potts_labels
from regionmetric.learn.training import DEFAULT_LAMBDA
from regionmetric.models.segment.columns import landmarks_among, scaled_features
from regionmetric.models.segment.methods.plus.corrections import as_one_object, box_alone, corrected
from regionmetric.models.segment.methods.plus.enlarge import enlarge
from regionmetric.models.segment.methods.plus.layout import Layout, layout_of
from regionmetric.models.segment.methods.plus.recipe import Recipe
from regionmetric.models.segment.methods.plus.refine import cut_pixels
from regionmetric.models.segment.region_marks import (
    RegionMarks,
    guess_unpainted,
    mark_regions,
    steps_to_unmarked,
    thin_out,
)
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.scene import Scene
from regionmetric.picture.resize import resample
from regionmetric.settings.run import Settings

_MOST_LANDMARKS = 240
_RULED_OUT = -100.0  # in log-odds


def nime_plus(scene: Scene, seeds: Marks, settings: Settings) -> Result:
    """The default method."""
    recipe = Recipe() if settings.segment.connected else Recipe(geodesic=0, connected=False)
    evidence = None
    # SAM 2 outlines the painted objects only, and would rule out the unpainted ones that look like them.
    if scene.deep is not None and scene.deep.kind == "sam2" and settings.segment.connected:
        from regionmetric.models.segment.methods.plus.prompts import sam_evidence

        evidence = sam_evidence(scene.deep, seeds, scene.regions.labels.shape, settings.deep)
    return from_seeds(scene, seeds, settings, recipe, evidence)


def from_seeds(
    scene: Scene, seeds: Marks, settings: Settings, recipe: Recipe, evidence: np.ndarray | None = None
) -> Result:
    """Label the regions, cut their borders again pixel by pixel, and enlarge the mask to the photo's size.

    `evidence` is (k, h, w) log-odds of `seeds.classes` at the working size, from any other source.
    """
    if seeds.ground_id is not None and len(seeds.classes) > 2:
        return _whole_then_parts(scene, seeds, settings, recipe, evidence)
    return _label(scene, seeds, settings, recipe, evidence)


def _whole_then_parts(
    scene: Scene, seeds: Marks, settings: Settings, recipe: Recipe, evidence: np.ndarray | None
) -> Result:
    """Cut a box's object from its ground, and then share it out among the other classes."""
    assert seeds.object_id is not None and seeds.ground_id is not None
    is_ground = np.equal(seeds.classes, seeds.ground_id)
    of_whole = None
    if evidence is not None:
        pair = [evidence[~is_ground].max(axis=0), evidence[is_ground][0]]
        of_whole = np.stack(pair if seeds.object_id < seeds.ground_id else pair[::-1])
    whole = _label(scene, as_one_object(seeds), settings, recipe, of_whole)
    around = whole.mask == seeds.ground_id
    labels = np.where(around & (seeds.labels == 0), whole.mask, seeds.labels)
    of_parts = np.zeros((len(is_ground), *scene.regions.labels.shape), np.float32)
    of_parts[is_ground] = _RULED_OUT
    if evidence is not None:
        of_parts += evidence
    parts = _label(scene, replace(seeds, labels=labels), settings, recipe, of_parts)
    mask = np.where(parts.mask == seeds.ground_id, np.uint8(seeds.object_id), parts.mask)
    assert whole.confidence is not None and parts.confidence is not None
    least = np.minimum(whole.confidence, parts.confidence)
    confidence = np.where(resample(around.view(np.uint8), least.shape), whole.confidence, least)
    return replace(parts, mask=np.where(around, whole.mask, mask), confidence=confidence)


def _label(
    scene: Scene, seeds: Marks, settings: Settings, recipe: Recipe, evidence: np.ndarray | None
) -> Result:
    marks = mark_regions(scene.regions.labels, seeds)
    correcting = marks.boxed and seeds.kind == "strokes" and len(marks.ids) == 2
    found = _from_box(scene, seeds, marks, settings, recipe, evidence) if correcting else None
    if found is not None:
        held = np.float32(recipe.persistence) * (found == np.arange(2)[:, None, None])
        evidence = held if evidence is None else evidence + held
    labels, scores, metric, embedding = label_regions(scene, marks, settings, recipe, evidence)
    pixels, confidence = cut_pixels(scene, labels, scores, marks, recipe, evidence)
    if found is not None:
        fresh, pixels = pixels, np.where(corrected(found, pixels, marks.pixels), pixels, found)
        confidence = confidence * (pixels == fresh)
    mask = enlarge(scene.photo, marks.ids.take(pixels), seeds.labels)
    weights = dict(zip(recipe.kernels, metric.weights.tolist(), strict=True))
    return Result(mask, confidence, embedding, metric.objective, weights)


def _from_box(
    scene: Scene,
    seeds: Marks,
    marks: RegionMarks,
    settings: Settings,
    recipe: Recipe,
    evidence: np.ndarray | None,
) -> np.ndarray | None:
    """The (h, w) classes that the box gives without the strokes; None if there are none to leave out."""
    key = (seeds.box, marks.object, recipe, settings.kernels, settings.nime, settings.seed)
    known, alone, found = scene.cache.get("box", (None, None, None))
    if known != key or evidence is not None:
        alone, found = mark_regions(scene.regions.labels, box_alone(seeds)), None
    if not alone.counts.any() or np.array_equal(alone.pixels, marks.pixels):
        return None
    if found is None:
        labels, scores, *_ = label_regions(scene, alone, settings, recipe, evidence)
        found = cut_pixels(scene, labels, scores, alone, recipe, evidence)[0]
        scene.cache["box"] = key if evidence is None else None, alone, found
    return found


def from_scores(scene: Scene, ids: np.ndarray, scores: np.ndarray, recipe: Recipe) -> Result:
    """The same steps for a photo without seeds, from the regions' log-odds (n, k) of the class `ids` (k,)."""
    labels = _smooth(layout_of(scene), scores, recipe)
    pixels, confidence = cut_pixels(scene, labels, scores, None, recipe)
    return Result(enlarge(scene.photo, np.asarray(ids, np.uint8)[pixels]), confidence)


def label_regions(
    scene: Scene, marks: RegionMarks, settings: Settings, recipe: Recipe, evidence: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, KernelMetric, np.ndarray]:
    """The regions' classes (n,) and log-odds (n, k), the metric, and the regions in its space."""
    layout = layout_of(scene)
    # Cubing makes one strong edge a greater barrier than many weak ones.
    paths = layout.graph(layout.contrast**3 + 0.01)
    painted, anchors = marks.seeded(), guess_unpainted(marks, paths, _features(scene))
    sources = map(np.flatnonzero, anchors.T)
    distances = np.column_stack([dijkstra(paths, indices=rows, min_only=True) for rows in sources])
    nearness = recipe.balance * np.log(distances.mean(axis=0) + 0.5) - np.log(distances + 0.5)
    prior = recipe.geodesic * nearness + _region_means(scene, evidence)

    unpainted = painted.sum(axis=1, keepdims=True) == 0
    # A trimap's known area may just reach into a region that is mostly the other side's.
    forbidden = ~unpainted & ~painted & ~(marks.banded & marks.open)[:, None]
    rank = steps_to_unmarked(marks, scene.neighbours) + unpainted[:, 0] / 2
    metric, embedding = _learn(scene, *thin_out(anchors, recipe.examples, rank), settings, recipe)
    scores = prior + recipe.appearance * np.clip(metric.svm.decision(embedding), -1, 1)
    labels = np.where(forbidden, -np.inf, scores).argmax(axis=1)
    if recipe.connected and marks.object is not None and len(marks.ids) == 2:
        labels[_strays(layout, labels, anchors) & (labels == marks.object)] = 1 - marks.object
    return labels, scores, metric, embedding


def _features(scene: Scene) -> np.ndarray:
    if "features" not in scene.cache:
        scene.cache["features"] = scaled_features(scene.regions, scene.deep)
    return scene.cache["features"]


def _learn(
    scene: Scene, train: np.ndarray, classes: np.ndarray, settings: Settings, recipe: Recipe
) -> tuple[KernelMetric, np.ndarray]:
    features, width = _features(scene), recipe.bandwidth * settings.kernels.bandwidth
    if ("bandwidths", width) not in scene.cache:
        scene.cache["bandwidths", width] = bandwidths(features, width)
    alpha1, alpha2 = scene.cache["bandwidths", width]
    landmarks = landmarks_among(train, _MOST_LANDMARKS)
    kernels = kernel_columns(features, scene.neighbours, landmarks, alpha1, alpha2, recipe.kernels)
    # Regions along one stroke are near copies, so holding some out says little about lambda.
    nime = settings.nime.model_copy(update={"lambda_": settings.nime.lambda_ or DEFAULT_LAMBDA})
    metric = fit_metric(kernels[:, train], kernels[:, landmarks], classes, nime, settings.seed)
    return metric, metric.transform(kernels)


def _smooth(layout: Layout, scores: np.ndarray, recipe: Recipe) -> np.ndarray:
    weights = recipe.region_smoothness * layout.lengths * np.exp(-layout.contrast)
    return potts_labels(-scores * (layout.sizes / layout.step**2)[:, None], layout.pairs, weights)


def _strays(layout: Layout, labels: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(n,): the regions that no path within their class joins to one of its `anchors` (n, k)."""
    graph = layout.graph((labels[layout.pairs[:, 0]] == labels[layout.pairs[:, 1]]).astype(np.float32))
    graph.eliminate_zeros()
    _, parts = connected_components(graph, directed=False)
    return ~np.isin(parts, parts[anchors[np.arange(len(labels)), labels]])


def _region_means(scene: Scene, evidence: np.ndarray | None) -> np.ndarray | float:
    if evidence is None:
        return 0.0
    sums = [np.bincount(scene.regions.labels.ravel(), plane.ravel()) for plane in evidence]
    return np.column_stack(sums) / layout_of(scene).sizes[:, None]
