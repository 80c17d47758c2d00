"""What a model says against its own result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ResultWarning:
    kind: str
    """One word that a program can test for, such as `exposure`, `scale` or `damaged`."""
    detail: str
    """What was seen, as the rest of a sentence."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"
