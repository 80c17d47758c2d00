"""Plots, as addresses that a page can hold inline."""

import io
import re
import warnings
from typing import TYPE_CHECKING

from regionmetric.report.pictures import data_uri

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and then a few more.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#882255", "#999933")
_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.size": 8.5,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "regionmetric",
    # Users' names stay text, dollar signs included.
    "text.parse_math": False,
}


def metric_title(name: str) -> str:
    """A score's name as people write it."""
    spelt = {"iou": "IoU", "dice": "Dice", "auc": "AUC", "f": "F", "f1": "F1", "mm2": "mm²"}
    return " ".join(spelt.get(word, word) for word in name.split("_"))


def figure(width: float, height: float) -> "Figure":
    """An empty figure in the report's style; sizes are in inches, and the page is about 11 wide."""
    # Importing it takes most of the time of a report without plots.
    import matplotlib as mpl
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    mpl.rcParams.update(_STYLE)  # type: ignore[arg-type]
    mpl.rcParams["axes.prop_cycle"] = cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS)
    return Figure(figsize=(width, height), dpi=105, layout="constrained")


def plot_uri(drawn: "Figure") -> str:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The browser draws the text, with fonts that have more scripts than matplotlib's.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        drawn.savefig(buffer, format="svg", metadata={"Creator": None, "Date": None})
    # A name may hold characters that XML forbids.
    return data_uri(re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", buffer.getvalue()), "svg+xml")
