"""A diagnosis drawn with matplotlib."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from regionmetric.models.diagnose.cells import steps_of
from regionmetric.models.diagnose.diagnosis import Diagnosis
from regionmetric.models.diagnose.heatmap import heatmap
from regionmetric.models.diagnose.overlay import class_colours, colours_of, overlay
from regionmetric.models.diagnose.tiling import tissue_of
from regionmetric.picture.slide import Slide


def plot_diagnosis(diagnosis: Diagnosis, ax: Axes | None) -> Axes:
    ax = ax or pyplot.subplots()[1]
    picture, shapes, classes = diagnosis.picture, diagnosis.shapes, diagnosis.cell_scores.classes
    assert shapes is not None
    colours = colours_of(diagnosis.cell_scores, len(shapes.numbers))
    if picture is None:
        ax.scatter(shapes.centres[:, 0], shapes.centres[:, 1], c=colours / 255, edgecolors="grey")
        ax.set_aspect("equal")
        ax.yaxis.set_inverted(True)
    else:
        height, width = picture.levels[0]
        if diagnosis.tile_scores:
            classes = list(diagnosis.scores)
            drawn = heatmap(
                *tissue_of(Slide(picture), diagnosis.tile_scores.scale.zoom), diagnosis.tile_scores, classes
            )
        else:
            drawn = overlay(picture.rgb(), shapes, colours, steps_of(picture))
        ax.imshow(drawn, extent=(0, width, height, 0))
    if classes:
        patches = [Patch(color=tuple(np.divide(colour, 255))) for colour in class_colours(classes).values()]
        for text in ax.legend(patches, classes, loc="upper right").get_texts():
            text.set_parse_math(False)
    kinds = ", ".join(dict.fromkeys(warning.kind for warning in diagnosis.warnings))
    ax.set_title(f"{diagnosis.label} (warning: {kinds})" if kinds else diagnosis.label, parse_math=False)
    return ax
