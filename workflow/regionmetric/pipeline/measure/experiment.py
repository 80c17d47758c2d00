"""Which images make a condition, and which of them are one independent sample."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from regionmetric.errors import InputError, warn
from regionmetric.files.tables.sheets import SheetRow
from regionmetric.pipeline.measure.arguments import Experiment, Item
from regionmetric.settings.measure import MeasureSettings
from regionmetric.text import listed, position_finder, usual_spellings, word_key

# Columns that tell repeats of a condition apart, or say something of a file.
_NO_CONDITION = re.compile(
    r"(bio(logical)?|tech(nical)?)?"
    r"(site|field|fov|position|pos|tile|scene|section|rep|replicate|repeat|fold|run|batch|experiment|plate"
    r"|well|row|col|column|coverslip|slide|sample|date|note|comment|regions|pixelsize\w*|mpp)s?"
)
_REPLICATE = re.compile(
    r"(bio(logical)?|tech(nical)?)?(rep|replicate|repeat|experiment|coverslip|slide|sample)s?"
)
_CONTROL = re.compile(r"(neg(ative)? ?)?(control|ctrl)|untreated|vehicle|dmso|mock|wt|wild ?type|none|0")


def plan_experiment(rows: Sequence[SheetRow], settings: MeasureSettings) -> Experiment:
    cells = [dict(row.columns) for row in rows]
    if settings.pattern:
        for columns, read in zip(cells, _read_names(rows, settings.pattern), strict=True):
            known = set(map(word_key, columns))
            columns |= {name: value for name, value in read.items() if word_key(name) not in known}
    table = {name: [columns[name] for columns in cells] for name in cells[0]}
    for name, values in table.items():
        spellings = usual_spellings(values)
        table[name] = [spellings[value] for value in values]
    grouping = rows[0].group_columns
    by = _default_by(table, grouping) if settings.by is None else _named(table, settings.by)

    wells = _wells(table)
    if any(row.group for row in rows) and not set(by) & set(grouping):
        unit_kind = "group"
        units = [row.group for row in rows]
    elif wells:
        unit_kind = "well"
        units = list(wells)
    elif replicates := _replicates(table, by):
        unit_kind = "replicate"
        units = list(replicates)
    else:
        unit_kind = "image"
        units = [None] * len(rows)
    if unit_kind != "image" and (
        alone := [row.id for row, unit in zip(rows, units, strict=True) if not unit]
    ):
        warn(f"these images have no {unit_kind}, so each counts as one of its own: {listed(alone)}")
    if grouping and not by and len({row.group for row in rows if row.group}) > 1:
        warn(f"{listed(grouping)} names the samples; to compare its values as conditions, set measure.by")
    items = [
        Item(row.id, cells[place] | {name: table[name][place] for name in by}, units[place] or row.id)
        for place, row in enumerate(rows)
    ]
    in_sheet_order = sorted(range(len(rows)), key=lambda place: rows[place].row)
    conditions = [[table[name][place] for name in by] for place in in_sheet_order]
    control = max(conditions, key=lambda values: sum(bool(_CONTROL.fullmatch(word_key(v))) for v in values))
    return Experiment(items, by, unit_kind, control)


def _default_by(table: dict[str, list[str]], grouping: Sequence[str]) -> list[str]:
    """The columns whose values differ and repeat. Without any, wells are compared."""
    repeating = [name for name, values in table.items() if len(set(values)) > 1 and _repeats(values)]
    by = [name for name in repeating if name not in grouping and not _NO_CONDITION.fullmatch(_letters(name))]
    if by or not any(_letters(name) == "well" for name in repeating):
        return by
    return [name for name in repeating if _letters(name) in ("plate", "well")]


def _repeats(values: list[str]) -> bool:
    filled = [value for value in values if value]
    return len(set(filled)) < len(filled)


def _letters(name: str) -> str:
    """What a column is about: `well` for `Metadata_Well` and for `Well ID`."""
    letters = re.sub(r"[\W_]", "", word_key(name)).removeprefix("metadata")
    return re.sub(r"(?<=.)(id|no|nr|num|number|name)$", "", letters)


def _named(table: dict[str, list[str]], wanted: Sequence[str]) -> list[str]:
    names = list(table)
    by = []
    for name in wanted:
        if (position := position_finder(names)(name)) is None:
            known = f"there are {listed(names, 30)}" if names else "give a sheet, or measure.pattern"
            raise InputError(f"measure.by: there is no column {name!r}; {known}")
        by.append(names[position])
    return list(dict.fromkeys(by))


def _wells(table: dict[str, list[str]]) -> list[str | None]:
    """Each image's well, with its plate and replicate. Empty if no column names the wells."""
    columns = {_letters(name): values for name, values in table.items()}
    if "well" not in columns:
        return []
    around = [columns[name] for name in ("experiment", "replicate", "rep", "plate") if name in columns]
    return [" ".join(parts) if parts[-1] else None for parts in zip(*around, columns["well"], strict=True)]


def _replicates(table: dict[str, list[str]], by: Sequence[str]) -> list[str | None]:
    """Each image's replicate with its condition. Empty unless a column gives several images the same one."""
    names = [name for name in table if name not in by and _REPLICATE.fullmatch(_letters(name))]
    # Technical replicates lie within the others, and are not independent samples.
    names = [name for name in names if not _letters(name).startswith("tech")] or names
    if not names:
        return []
    rows = zip(*(table[name] for name in (*by, *names)), strict=True)
    replicates = [" ".join(cells) if any(cells[len(by) :]) else None for cells in rows]
    return replicates if _repeats([replicate or "" for replicate in replicates]) else []


def _read_names(rows: Sequence[SheetRow], pattern: str) -> list[dict[str, str]]:
    """`{name}` in the pattern stands for a column's value, and `*` for any text."""
    parts = re.split(r"\{([^{}]*)\}", pattern)
    names = [name.strip() for name in parts[1::2]]
    if not names or not all(names) or len(set(names)) < len(names):
        raise InputError(
            f"measure.pattern: {pattern!r} must name each column once, as {{well}}_s{{site}} does"
        )
    expression = re.compile("(.+?)".join(".*".join(map(re.escape, text.split("*"))) for text in parts[::2]))
    matches = [expression.fullmatch(PurePosixPath(row.id).name) for row in rows]
    if unfit := [row.id for row, match in zip(rows, matches, strict=True) if not match]:
        raise InputError(
            f"measure.pattern: {pattern!r} does not fit {listed(unfit)}. It must cover the whole id, "
            "without a suffix; * stands for any text"
        )
    return [dict(zip(names, match.groups(), strict=True)) for match in matches if match]
