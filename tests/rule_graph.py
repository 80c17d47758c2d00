"""Redraws the diagram in docs/architecture.md from Snakemake's rule graphs: `python -m tests.rule_graph`."""

import re
import tempfile

from regionmetric.locations import ROOT
from tests.workflow_runs import regionmetric

PAGE = ROOT / "docs" / "architecture.md"
RUNS = (["segment"], ["segment", "--set", "segment.model=true"], ["diagnose"], ["tag"])


def arrows(words):
    """Those of one demo's graph, but for any that a longer path implies."""
    with tempfile.TemporaryDirectory() as folder:
        dot = regionmetric("demo", *words, "-o", f"{folder}/out", "--", "--rulegraph").stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    found = {(names[start], names[end]) for start, end in re.findall(r"(\d+) -> (\d+)", dot)}

    def after(rule):
        return {later for start, end in found if start == rule for later in (end, *after(end))}

    return {(a, b) for a, b in found if not any(b in after(between) for between in after(a))}


def diagram():
    lines = [f"    {start} --> {end}\n" for start, end in sorted(set().union(*map(arrows, RUNS)))]
    return "".join(["```mermaid\nflowchart TD\n", *lines, "```"])


if __name__ == "__main__":
    PAGE.write_text(re.sub(r"```mermaid.*?```", diagram(), PAGE.read_text(), flags=re.DOTALL))
