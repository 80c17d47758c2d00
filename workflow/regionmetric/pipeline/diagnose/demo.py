"""Generated tissue for the demo and the tests. It imitates the colours of H&E and is no real histology.

"Benign" tiles have small, even nuclei in rings; "malignant" ones also have sheets of large, uneven nuclei.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from regionmetric.regions.stains import EOSIN, HAEMATOXYLIN


def generate(
    atypia: float, seed: int, side: int = 256
) -> tuple[NDArray[np.uint8], NDArray[np.float64], NDArray[np.bool_]]:
    """A tile, its nuclei's centres (n, 2), and which are atypical. `atypia` is their share of the glands."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side] + 0.5
    eosin = 0.45 + 1.2 * ndimage.gaussian_filter(rng.normal(size=(side, side)), (1.5, 5))
    haematoxylin = np.full((side, side), 0.12)
    wanted = []
    glands = np.mgrid[42 : side - 20 : 86, 42 : side - 20 : 86].reshape(2, -1).T
    for rank, gland in enumerate(rng.permutation(glands + rng.uniform(-8, 8, glands.shape))):
        if rank < round(atypia * len(glands)):
            wanted += [(gland + offset, True) for offset in rng.uniform(-32, 32, (40, 2))]
        else:
            radius = rng.uniform(22, 30)
            eosin *= np.clip((np.hypot(x - gland[0], y - gland[1]) - radius + 12) / 4, 0.05, 1)
            turns = np.exp(2j * np.pi * (np.arange(11) / 11 + rng.random()))
            wanted += [(gland + radius * np.array([turn.real, turn.imag]), False) for turn in turns]
    wanted += [(place, False) for place in rng.uniform(6, side - 6, (side**2 // 2500, 2))]
    centres = np.empty((0, 2))
    atypical: list[bool] = []
    for centre, odd in wanted:
        apart = np.hypot(*(centres - centre).T).min(initial=np.inf) > 12
        if apart and 4 < centre.min() < centre.max() < side - 4:
            centres, atypical = np.vstack([centres, centre]), [*atypical, odd]
            box = tuple(slice(max(int(at) - 12, 0), int(at) + 13) for at in centre[::-1])
            turned = (x[box] - centre[0] + 1j * (y[box] - centre[1])) * np.exp(2j * np.pi * rng.random())
            length, width = rng.uniform([5, 4], [8, 5.5]) if odd else rng.uniform([4.2, 3.6], [5.5, 4.4])
            inside = np.clip(4 * (1.1 - np.hypot(turned.real / length, turned.imag / width)), 0, 1)
            grain = rng.uniform(0.7, 1.1) + rng.normal(0, 0.2 if odd else 0.08, inside.shape)
            haematoxylin[box] = np.maximum(haematoxylin[box], inside * grain)
    density = haematoxylin[..., None] * HAEMATOXYLIN + np.maximum(eosin, 0)[..., None] * EOSIN
    light = 250 * np.exp(-rng.uniform(0.85, 1.15) * density) + rng.normal(0, 2, density.shape)
    return light.clip(0, 255).astype(np.uint8), centres, np.array(atypical)


def write_demo(folder: Path) -> dict[str, Any]:
    """Write 24 labelled tiles of 12 generated patients, and two to predict; return their settings."""
    lines = ["image,label,group"]
    for number in range(26):
        malignant = number // 2 % 2 if number < 24 else number % 2
        name = f"generated-{number:02}.png"
        Image.fromarray(generate(malignant * (0.25 + 0.15 * (number % 4)), number)[0]).save(folder / name)
        label = ("benign", "malignant")[malignant]
        lines.append(f"{name},{label},patient-{number // 2}" if number < 24 else f"{name},,")
    (folder / "sheet.csv").write_text("\n".join(lines) + "\n")
    return {"input": str(folder / "sheet.csv"), "folds": 3, "methods": ["nime-plus", "nime-ck", "pooled"]}
