"""Redraws the diagram in docs/architecture.md from Snakemake's rule graphs: `python -m tests.rule_graph`."""

import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from regionmetric.locations import ROOT, SNAKEFILE

PAGE = ROOT / "docs" / "architecture.md"
RUNS = (
    {"job": "segment"},
    {"job": "segment", "segment.model": True},
    {"job": "measure"},
    {"job": "diagnose"},
    {"job": "tag"},
)
MODULE = """
module demo{number}:
    snakefile: {snakefile!r}
    config: {config!r}

use rule * from demo{number} as demo{number}_*
"""


def arrows():
    """Those of each demo's graph, but for any that a longer path implies. One workflow includes them all."""
    configs = [config | {"demo": True, "out": f"out{number}"} for number, config in enumerate(RUNS)]
    modules = [
        MODULE.format(number=number, snakefile=str(SNAKEFILE), config=config)
        for number, config in enumerate(configs)
    ]
    targets = [f"demo{number}_all" for number in range(len(RUNS))]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Snakefile").write_text("".join(modules))
        command = [sys.executable, "-m", "snakemake", *targets, "--rulegraph"]
        dot = subprocess.check_output(command, cwd=folder, text=True)
    names = dict(re.findall(r'(\d+)\[label = "demo\d_(\w+)"', dot))
    edges = set(re.findall(r"(\d+) -> (\d+)", dot))

    @cache
    def after(rule):
        return {later for start, end in edges if start == rule for later in (end, *after(end))}

    direct = [(start, end) for start, end in edges if not any(end in after(rule) for rule in after(start))]
    return {(names[start], names[end]) for start, end in direct}


def diagram():
    lines = [f"    {start} --> {end}\n" for start, end in sorted(arrows())]
    return "".join(["```mermaid\nflowchart TD\n", *lines, "```"])


if __name__ == "__main__":
    PAGE.write_text(re.sub(r"```mermaid.*?```", diagram(), PAGE.read_text(), flags=re.DOTALL))
