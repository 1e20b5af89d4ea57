"""Name an option in a message as the caller would type it: a keyword, or a flag."""

import shlex
from typing import Protocol

# The keywords whose flags have other names.
_FLAGS = {
    "categories": "category",
    "goal": "maximize, --minimize or --aim",
}


class OptionFormatter(Protocol):
    """Formats the option `keyword` of `advise`, with its `value` if one is given."""

    def __call__(self, keyword: str, value: object = ...) -> str: ...


def format_keyword(keyword: str, value: object = ...) -> str:
    """Format an option as a keyword argument.

    Examples
    --------
    >>> format_keyword("use", ["dry mass"])
    "use=['dry mass']"
    """
    return f"{keyword}={'' if value is ... else repr(value)}"


def format_flag(keyword: str, value: object = ...) -> str:
    """Format an option as a command-line flag.

    Examples
    --------
    >>> format_flag("use", ["dry mass"])
    "--use 'dry mass'"
    """
    flag = f"--{_FLAGS.get(keyword, keyword)}"
    if value is ...:
        return flag
    values = value if isinstance(value, list | tuple) else [value]
    words = ["none" if item is None or item is False else str(item) for item in values]
    return shlex.join([flag, *words])
