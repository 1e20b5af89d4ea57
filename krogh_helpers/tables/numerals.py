"""Parse numbers written as text, with a decimal point or a decimal comma.

A cell such as 1.250 has two readings, a factor of 1000 apart. It is parsed only if
other cells show which is meant. Every function takes normalized text.
"""

import math
import re
from collections.abc import Hashable, Iterable, Sequence

# The least and greatest magnitude of a column's nonzero values.
Span = tuple[float, float]


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    digits = rf"(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[-+]?{digits}(?:[eE][-+]?\d+)?(?: ?%)?")


#: By decimal separator.
NUMBER_PATTERNS = {
    ".": _compile_number_pattern(".", ","),
    ",": _compile_number_pattern(",", "."),
}
_TO_LITERAL = {
    ".": str.maketrans("", "", ", '’%"),
    ",": str.maketrans(",", ".", ". '’%"),
}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?: ?%)?")
BOOLEANS = {"true": 1.0, "false": 0.0}


class AmbiguousNumberError(ValueError):
    """A cell has two readings, and no other cell shows which is meant."""


def is_number(text: str) -> bool:
    """Return whether `text` is a number, with either decimal separator."""
    return any(pattern.fullmatch(text) for pattern in NUMBER_PATTERNS.values())


def parse_number(text: str, separator: str) -> float | None:
    """Return the value of `text`, or None. True and false are 1 and 0.

    A decimal point is accepted wherever it cannot be a thousands separator.

    Examples
    --------
    >>> parse_number("1.250", ","), parse_number("1.25", ","), parse_number("1,5", ".")
    (1250.0, 1.25, None)
    """
    for decimal in (separator, "."):
        if NUMBER_PATTERNS[decimal].fullmatch(text):
            return float(text.translate(_TO_LITERAL[decimal]))
    return BOOLEANS.get(text.lower())


def find_valid_separators(texts: Sequence[str]) -> list[str]:
    """Return the decimal separators under which every text is a number."""
    return [
        separator
        for separator, pattern in NUMBER_PATTERNS.items()
        if all(map(pattern.fullmatch, texts))
    ]


def find_evident_separator(texts: Sequence[str]) -> str | None:
    """Return the decimal separator that a column's distinct texts prove, if any.

    A single cell among many is insufficient.
    """
    numbers = list(filter(is_number, texts))
    valid = find_valid_separators(numbers)
    if len(valid) != 1 or 2 * len(numbers) < len(texts):
        return None
    proof_count = sum(len(find_valid_separators([text])) == 1 for text in numbers)
    return valid[0] if proof_count > 1 or 2 * proof_count >= len(numbers) else None


def infer_separator(
    name: Hashable, numbers: Sequence[str], table_separators: Sequence[str]
) -> str:
    """Return the decimal separator of the column `name`, whose texts are `numbers`.

    `table_separators` has the evident separator of each column that shows one.
    """
    valid = find_valid_separators(numbers)
    if len(valid) == 1:
        return valid[0]
    if not valid or not numbers:
        return "."
    ambiguous = list(filter(None, map(_AMBIGUOUS.fullmatch, numbers)))
    if not ambiguous:
        return "," if set(table_separators) == {","} else "."
    symbol = ambiguous[0][1]
    other_symbol = "," if symbol == "." else "."
    # If 800 has no decimals, then 1.200 is probably not a padded 1.2.
    integers = [int(text) for text in numbers if re.fullmatch(r"\d{1,3}", text)]
    is_padded = bool(integers) and any(match[0].endswith("0") for match in ambiguous)
    suggests_thousands = is_padded or max(integers, default=0) >= 100
    if set(table_separators) == {other_symbol}:
        if symbol == "," or suggests_thousands or len(table_separators) > 1:
            return other_symbol
    elif set(table_separators) == {symbol}:
        if not (is_padded and max(integers) >= 10):
            return symbol
    elif symbol == "." and not suggests_thousands:
        return symbol
    raise _make_ambiguity_error(name, ambiguous[0][0])


def check_magnitudes(
    name: Hashable, texts: Iterable[str], separator: str, span: Span
) -> None:
    """Raise if a text's other reading is closer to the `span` of known values."""

    def count_decades_outside(magnitude: float) -> float:
        return max(0, math.log10(span[0] / magnitude), math.log10(magnitude / span[1]))

    for match in filter(None, map(_AMBIGUOUS.fullmatch, texts)):
        magnitude = abs(parse_number(match[0], match[1]) or 1)
        as_decimal = count_decades_outside(magnitude)
        as_thousands = count_decades_outside(1000 * magnitude)
        if match[1] == separator:
            is_implausible = as_decimal > as_thousands + 1
        else:
            is_implausible = as_thousands >= as_decimal
        if is_implausible:
            raise _make_ambiguity_error(name, match[0])


def _make_ambiguity_error(name: Hashable, text: str) -> AmbiguousNumberError:
    return AmbiguousNumberError(
        f"column {name!r}: {text!r} could have a decimal separator or a thousands "
        "separator; write it with neither, or with another decimal"
    )
