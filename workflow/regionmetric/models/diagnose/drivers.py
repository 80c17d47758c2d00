"""Which measurements drive a model's calls."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.fitting import Case
from regionmetric.models.diagnose.measurements import trait_of
from regionmetric.models.diagnose.weights import Driver, Weights

_IMAGES = 16
_CELLS = 120
_TRAITS = 30


def find_drivers(model: Weights, cases: Sequence[Case]) -> list[Driver]:
    """The strongest first. They are measured on a patch of each of some training images of every label."""
    labels = np.array([case.label for case in cases])
    turn = [np.count_nonzero(labels[:i] == label) / np.sum(labels == label) for i, label in enumerate(labels)]
    spaced = np.lexsort((turn, labels))[np.unique(np.linspace(0, len(cases) - 1, _IMAGES).astype(int))]
    patches = [_patch(cases[i].cells, model.names) for i in spaced]
    profiles = np.array([model.scaled(case.cells).mean(axis=0) for case in cases])
    means = np.array([profiles[labels == label].mean(axis=0) for label in np.unique(labels)])
    traits = defaultdict(list)
    for column, name in enumerate(model.names):
        traits[trait_of(name)].append(column)
    before = np.array([model.predict(patch)[0] for patch in patches])
    # Of a long table of the user's, only the measurements that differ most between the labels are tried.
    ranked = sorted(traits, key=lambda key: -np.ptp(means[:, traits[key]], axis=0).max())
    drivers = []
    for trait, leading in ranked[:_TRAITS]:
        hidden = np.isin(np.arange(len(model.names)), traits[trait, leading])
        blinded = (
            replace(patch, values=np.where(hidden, np.float32("nan"), patch.values)) for patch in patches
        )
        effect = np.abs([model.predict(patch)[0] for patch in blinded] - before).mean()
        highest = np.unique(labels)[means[:, model.names.index(leading)].argmax()] if leading else ""
        drivers.append(Driver(trait, float(effect), str(highest)))
    return sorted(drivers, key=lambda driver: -driver.effect)


def _patch(cells: CellFeatures, names: Sequence[str]) -> CellFeatures:
    near = np.argsort(np.hypot(*(cells.centres - np.median(cells.centres, axis=0)).T), kind="stable")
    return CellFeatures(cells.centres[near[:_CELLS]], names, cells.select(names)[near[:_CELLS]])
