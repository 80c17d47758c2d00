"""What a tagger says of one image or bag."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.files.marks.masks import palette
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 20


@dataclass(frozen=True, eq=False)
class Tags:
    tags: list[str]
    """The tags that are given, the likeliest first."""
    scores: dict[str, float]
    """The score of every tag, in the order of the model's `labels`. Those of rb2c-plus are probabilities."""
    mask: np.ndarray | None = field(default=None, repr=False)
    """(h, w) uint8, where the model has masks. The value n is the tag `labels[n - 1]`."""
    warnings: tuple[ResultWarning, ...] = ()
    picture: Picture | None = field(default=None, repr=False)
    """The one plane that the model saw. A ready-made bag has none."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tags and their mask on the picture, or else the best scores as bars. Returns the axes."""
        from matplotlib import pyplot as plt
        from matplotlib.patches import Patch

        ax = ax or plt.subplots(layout="constrained")[1]
        if self.picture is None:
            best = sorted(self.scores, key=self.scores.__getitem__)[-_MOST_BARS:]
            colours = ["C0" if tag in self.tags else "lightgrey" for tag in best]
            ax.barh(range(len(best)), [self.scores[tag] for tag in best], color=colours)
            ax.set_yticks(range(len(best)), best, parse_math=False)
            ax.set_xlabel("score")
            return ax
        photo = self.picture.legible()
        tints = palette()
        ax.imshow(photo if self.mask is None else photo // 2 + tints[self.mask] // 2)
        ax.set_axis_off()
        ids = {tag: number for number, tag in enumerate(self.scores, 1)}
        keys = [Patch(color="none" if self.mask is None else tints[ids[tag]] / 255) for tag in self.tags]
        captions = [f"{tag} {self.scores[tag]:.2f}" for tag in self.tags]
        for text in ax.legend(keys, captions, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
            text.set_parse_math(False)
        return ax
