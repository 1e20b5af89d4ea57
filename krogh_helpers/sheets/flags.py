"""Parse the text of the command's flags into arguments of `advise`."""

import re
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import cast

import pandas as pd

from ..acquisition.expected_improvement import Goal
from ..tables import numerals
from .names import normalize_name

Bounds = tuple[float | None, ...]
Values = tuple[float, ...] | list[float | str]  # a range, or a list

_LOCANTS = r"\b[\dN]'?(?:,[\dN]'?)+-(?=\D)"  # as in 1,4-dioxane and N,N-dimethylamine


def parse_goals(args: Namespace) -> tuple[list[str], list[Goal]]:
    """Return the targets and their goals. A --target that also has a goal counts once."""
    declared: list[tuple[str, Goal]] = [
        *((name, None) for name in args.target),
        *((name, "max") for name in args.maximize),
        *((name, "min") for name in args.minimize),
        *((name, _parse_number(text, f"--aim {name}")) for name, text in args.aim),
    ]
    if not declared:
        raise ValueError(
            "name an outcome with --target, --maximize, --minimize or --aim"
        )
    names: dict[str, str] = {}
    goals: dict[str, Goal] = {}
    for name, goal in declared:
        key = normalize_name(name)
        if goals.get(key) not in (None, goal):
            raise ValueError(f"{name!r} has two conflicting goals; give it one")
        names[key], goals[key] = name, goal
    return list(names.values()), list(goals.values())


def parse_ranges(
    flags: list[str], tables: list[pd.DataFrame], categories: Sequence[str] = ()
) -> dict[str, Values | None]:
    """Parse COLUMN, COLUMN=LOW:HIGH, COLUMN=LOW:HIGH:STEP and COLUMN=A,B,C."""
    columns = [column for table in tables for _, column in table.items()]
    known_names = {normalize_name(column.name) for column in columns}
    ranges: dict[str, Values | None] = {}
    for flag in flags:
        # A column's name, or a category, may itself hold an equals sign.
        ends = [index for index, symbol in enumerate(f"{flag}=") if symbol == "="]
        end = next(
            (i for i in ends if normalize_name(flag[:i]) in known_names), ends[0]
        )
        name, key = flag[:end], normalize_name(flag[:end])
        if key in map(normalize_name, ranges):
            raise ValueError(f"--vary names {name!r} twice")
        parts = (column for column in columns if normalize_name(column.name) == key)
        is_category = key in map(normalize_name, categories)
        ranges[name] = None
        if end < len(flag):
            ranges[name] = _parse_values(flag[end + 1 :], name, parts, is_category)
    return ranges


def parse_bounds(flags: list[list[str]], targets: list[str]) -> dict[str, Bounds]:
    """Parse LOW HIGH, which holds for every target, and LOW HIGH COLUMN."""
    bounds: dict[str, Bounds] = {}
    for words in flags:
        if len(words) not in (2, 3):
            raise ValueError(f"--bounds takes LOW HIGH or LOW HIGH COLUMN; got {words}")
        bounds |= dict.fromkeys(
            words[2:] or targets, tuple(map(_parse_bound, words[:2]))
        )
    return bounds


def _parse_bound(text: str) -> float | None:
    is_unbounded = text.lower().lstrip(" +-") in ("none", "inf", "infinity")
    return None if is_unbounded else _parse_number(text, "--bounds")


def _parse_values(
    text: str, name: str, columns: Iterable[pd.Series], is_category: bool
) -> Values:
    """Parse a range or a list. The sheet's cells show which separators are in a value."""
    flag = f"--vary {name}"
    cells = {str(cell).strip() for column in columns for cell in column.unique()} - {""}
    items = _split_list(text, cells)
    is_ratios = text in cells or ("," in text and all(":" in item for item in items))
    if ":" in text and ";" not in text and not is_ratios:
        return tuple(_parse_number(part, flag) for part in text.split(":"))
    is_integers = re.fullmatch(r"[-\d]+(,[-\d]+)+", text)
    if is_integers and numerals.find_evident_separator(list(cells)) == ",":
        raise ValueError(
            f"{flag}: the commas in {text!r} could be decimal separators, as in the "
            "sheet; put semicolons between the values, as in '1;2,5'"
        )
    is_numbers = not is_category and all(map(numerals.is_number, items))
    return [
        _parse_number(item, flag) if is_numbers and re.search("[,%]", item) else item
        for item in items
    ]


def _split_list(text: str, cells: set[str]) -> list[str]:
    """Split at semicolons, or else at the commas that are not part of a category."""
    categories = [c for c in cells if "," in c and not numerals.is_number(c)]
    categories.sort(key=len, reverse=True)
    tokens = [*(f"{re.escape(c)}(?=,|$)" for c in categories), _LOCANTS, "[^,]"]
    item_pattern = "[^;]+" if ";" in text else f"(?:{'|'.join(tokens)})+"
    return list(filter(None, map(str.strip, re.findall(item_pattern, text))))


def _parse_number(text: str, flag: str) -> float:
    """Accept either decimal separator, unless it is ambiguous. 5% is 5, as in a sheet."""
    separators = numerals.find_valid_separators([text.strip()])
    if not separators:
        raise ValueError(f"{flag}: {text!r} is not a number")
    if "," in text and len(separators) > 1:
        raise ValueError(f"{flag}: {text!r} has two readings; write it without a comma")
    return cast(float, numerals.parse_number(text.strip(), separators[0]))
