"""The shell command that gives the page's results for the whole folder."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import yaml

from regionmetric.settings.load import dump
from regionmetric.settings.run import Settings

_NOT_PASSED_ON = ("job", "input", "seeds", "out", "segment.model", "segment.sequence", "segment.split")


def command(
    job: str, images: Path, paths: Mapping[str, Path], settings: Settings, switches: Mapping[str, bool]
) -> str:
    """`paths` become options, and the last names the output. `switches` are the settings made in the page."""
    usual = dump(Settings.model_validate({}))
    chosen = {
        key: value
        for key, value in dump(settings).items()
        if key not in _NOT_PASSED_ON and key not in paths and value != usual.get(key)
    }
    chosen |= {key: True for key, on in switches.items() if on}
    words = ["regionmetric", job, str(images.absolute())]
    for key, path in paths.items():
        words += [f"--{key.replace('_', '-')}", str(path.absolute())]
    out = f"{words[-1]}-results"
    for key, value in chosen.items():
        in_brackets = yaml.safe_dump([value], default_flow_style=True, width=10**6, allow_unicode=True)
        words += ["--set", f"{key}={in_brackets.strip()[1:-1]}"]
    return shlex.join([*words, "-o", out])
