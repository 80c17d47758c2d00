"""SAM 2: a photo's embedding, made once, and the masks that points and boxes draw from it."""

from typing import Any

import numpy as np
from PIL import Image

from regionmetric.regions.dinov2 import network_input
from regionmetric.regions.networks import load_network
from regionmetric.settings.networks import DeepSettings


def embed(photo: np.ndarray, settings: DeepSettings) -> list[np.ndarray]:
    """The three levels of the embedding of `photo`, (h, w, 3) uint8, each (rows, columns, d) float32.

    The finest comes first. As in SAM 2's training, the photo is stretched to a square.
    """
    model = load_network("sam2", settings)
    import torch

    side = model.config.prompt_encoder_config.image_size
    square = Image.fromarray(photo).resize((side, side), Image.Resampling.BILINEAR)
    with torch.inference_mode():
        levels = model.get_image_embeddings(network_input(square, model))
    return [level[0].permute(1, 2, 0).cpu().numpy() for level in levels]


class Prompter:
    """Draws masks from one photo's embedding. Positions are x, y in the pixels of a photo of `shape`."""

    def __init__(self, levels: list[np.ndarray], shape: tuple[int, ...], settings: DeepSettings) -> None:
        self._model = load_network("sam2", settings)
        self._levels = [self._tensor(level.transpose(2, 0, 1))[0] for level in levels]
        self._zoom = self._model.config.prompt_encoder_config.image_size / np.array([shape[1], shape[0]])

    def masks(
        self,
        points: np.ndarray | None = None,
        inside: np.ndarray | None = None,
        box: tuple[float, float, float, float] | None = None,
        previous: np.ndarray | None = None,
        several: bool = True,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Logits (m, 256, 256) that cover the photo, and the network's own estimate (m,) of each one's IoU.

        `points` is (n, 2), and `inside` (n,) says which lie on the object (by default all). `box` is
        x0, y0, x1, y1. `previous` holds the (256, 256) logits of a mask to improve. With `several`, m is 3
        readings of the prompt (roughly a detail, a part and the whole); otherwise 1.
        """
        import torch

        prompt = {}
        if points is not None:
            prompt["input_points"] = self._tensor(points * self._zoom)
            prompt["input_labels"] = self._tensor(np.ones(len(points)) if inside is None else inside).long()
        if box is not None:
            prompt["input_boxes"] = self._tensor(np.array(box) * np.tile(self._zoom, 2))
        if previous is not None:
            prompt["input_masks"] = self._tensor(np.clip(previous, -32, 32))
        with torch.inference_mode():
            output = self._model(image_embeddings=self._levels, multimask_output=several, **prompt)
        return output.pred_masks[0, 0].cpu().numpy(), output.iou_scores[0, 0].cpu().numpy()

    def _tensor(self, values: np.ndarray) -> Any:
        """`values` on the model's device, as a batch of one photo with one prompt."""
        import torch

        return torch.from_numpy(np.array(values[None, None], np.float32, order="C")).to(self._model.device)
