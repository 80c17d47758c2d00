"""A method of a job, as one line of that job's table."""

import difflib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Any

from regionmetric.errors import InputError


@dataclass(frozen=True)
class Method:
    """All that planning needs to know of a method. Its code is named as `file:name` within `package`."""

    package: str
    function: str | None = None
    """A function that learns anew at each call, or learns nothing."""
    model: str | None = None
    """The class of a model whose fit is saved in model.h5."""
    reads: tuple[str, ...] = ("seed",)
    """The settings that it reads: dotted keys, or whole sections."""
    builds_on: tuple[str, ...] = ()
    """The job's optional stages that it needs."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments that make it one of several methods with the same code."""
    training_minutes: float = 0
    """About how many CPU minutes its model takes to train, if that is a network."""

    @property
    def modules(self) -> list[str]:
        return [f"{self.package}.{code.partition(':')[0]}" for code in (self.function, self.model) if code]

    @property
    def class_name(self) -> str | None:
        return self.model and self.model.partition(":")[2]

    def load_function(self) -> Callable[..., Any]:
        return partial(resolve_name(f"{self.package}.{self.function}"), **self.options)

    def load_model(self) -> Any:
        """The class."""
        return resolve_name(f"{self.package}.{self.model}")


def check_method(job: str, known: Collection[str], method: str, source: object) -> None:
    if method not in known:
        nearest = difflib.get_close_matches(str(method), known, n=1, cutoff=0)[0]
        raise InputError(
            f"{source}: {job} has no method {method!r}; the nearest valid name is {nearest!r}. "
            f"All are: {', '.join(known)}"
        )


def check_features(job: str, features: str, source: object) -> None:
    if features == "sam2" and job != "segment":
        raise InputError(f"{source}: features 'sam2' serve segment only; use 'dinov2'")
