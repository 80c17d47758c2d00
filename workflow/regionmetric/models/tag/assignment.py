"""Where each tag is: a photo's small regions are divided among its tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bags import Bags
from regionmetric.learn.competition import RegionEM
from regionmetric.learn.perceptron import Perceptron
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.tag.records import Mosaic
from regionmetric.picture.resize import resample

_ROUNDS = 8
_DUE = 0.5  # of an even division, which each tag is pushed to
# A network's patches see the whole photo. From the start, they would learn scenes rather than objects.
_FIRST_DEEP_ROUND, _COMPONENTS = 3, 64
_SHARPNESS, _STAY = 3.0, 0.3


@dataclass(frozen=True)
class Assigner:
    """A linear classifier of regions, each seen with its surroundings."""

    scaling: Scaling
    projection: np.ndarray
    """(2 d, components): whitens a network's features and their surroundings. Empty without a network."""
    network: Perceptron

    @classmethod
    def fit(cls, mosaics: Sequence[Mosaic], y: np.ndarray, seed: int) -> Self:
        """`y` is (photos, labels), with a tag in each row."""
        em = _region_em(mosaics, y)
        scaling = Scaling.fit(em.bags.instances, "rank")
        plain = _in_context(em, scaling.apply(em.bags.instances))
        with one_blas_thread():
            deep = _in_context(em, np.concatenate([mosaic.deep for mosaic in mosaics], dtype=np.float32))
            projection = _whitening(deep[::5])
            both = np.hstack([plain, deep @ projection]) if projection.size else plain
            shares = em.even()
            for number in range(_ROUNDS):
                features = both if number >= _FIRST_DEEP_ROUND else plain
                network = em.learn(features, shares, seed + number)
                if number < _ROUNDS - 1:
                    shares = em.divide(network.logits(features), _DUE)
        return cls(scaling, projection, network)

    def mask(self, mosaic: Mosaic, tags: Sequence[int]) -> np.ndarray:
        """(h, w) uint8: each pixel's tag, counted from 1. Every tag gets a region, if there are enough."""
        em = _region_em([mosaic], np.isin(np.arange(len(self.network.biases[-1])), tags)[None])
        plain = _in_context(em, self.scaling.apply(mosaic.features))
        deep = _in_context(em, mosaic.deep.astype(np.float32)) @ self.projection
        shares = em.divide(self.network.logits(np.hstack([plain, deep])), _DUE)
        assigned = shares.argmax(axis=1)
        for tag in tags:
            spare = np.bincount(assigned)[assigned] > 1
            if tag not in assigned and spare.any():
                assigned[np.where(spare, shares[:, tag], -1).argmax()] = tag
        return resample((assigned + 1).astype(np.uint8)[mosaic.pieces], mosaic.shape)


def _region_em(mosaics: Sequence[Mosaic], y: np.ndarray) -> RegionEM:
    bags = Bags.pack(mosaic.features for mosaic in mosaics)
    pairs = np.concatenate(
        [mosaic.pairs + start for mosaic, start in zip(mosaics, bags.starts, strict=False)]
    )
    bonds = np.concatenate([mosaic.bonds for mosaic in mosaics])
    count = len(bags.instances)
    links = sparse.coo_array((bonds, pairs.T), (count, count)).tocsr()
    links = links + links.T + _STAY * sparse.eye_array(count, dtype=np.float32)
    walk = sparse.csr_array(sparse.diags_array(1 / links.sum(axis=1)) @ links)
    return RegionEM(bags, y, np.concatenate([mosaic.areas for mosaic in mosaics]), walk, _SHARPNESS)


def _in_context(em: RegionEM, features: np.ndarray) -> np.ndarray:
    assert em.walk is not None
    return np.hstack([features, em.walk @ (em.walk @ features)]) if features.size else features


def _whitening(sample: np.ndarray) -> np.ndarray:
    if not sample.size:
        return np.empty((0, 0), np.float32)
    factors = 1 / np.maximum(sample.std(axis=0), 1e-6)
    scaled = (sample - sample.mean(axis=0)) * factors
    values, vectors = (part[..., -_COMPONENTS:] for part in np.linalg.eigh(scaled.T @ scaled / len(scaled)))
    return (factors[:, None] * vectors / np.sqrt(np.maximum(values, 1e-3))).astype(np.float32)
