"""Read CSV, TSV and xlsx files without converting their cells."""

import csv
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from ..names import normalize_name
from .grids import MAX_BYTE_COUNT
from .origin import get_origin
from .text_files import read_text_file


def read_sheet(
    path: str | Path, names: str | Iterable[str], sheet: str | None = None
) -> pd.DataFrame:
    """Return a file's cells, unconverted, indexed by a spreadsheet's row numbers.

    The header is the row that holds most of `names`, such as the target's. Rows above
    it and empty rows are dropped, and an empty cell is ``""``. Text files must be UTF-8.
    `sheet` names a workbook's tab. A cell shown as a percentage is text, as ``"13.9%"``.
    """
    names = [names] if isinstance(names, str) else list(names)
    tables = read_sheets(path, names, [] if sheet is None else [sheet])
    return select_table(tables, names)


def read_sheets(
    path: str | Path | Sequence[str | Path],
    names: str | Iterable[str],
    sheets: Sequence[str] = (),
) -> list[pd.DataFrame]:
    """Like `read_sheet`, but list the tables in one file or several, for `advise`.

    A workbook gives the tab with `names` in its header and the visible tabs that share
    most of its columns. `sheets` names the first workbook's tabs instead. Later files may
    lack `names`, as a list of candidates does.
    """
    return [table.astype(object) for table in read_tables(path, names, sheets)]


def read_tables(
    path: str | Path | Sequence[str | Path],
    names: str | Iterable[str],
    sheets: Sequence[str] = (),
) -> list[pd.DataFrame]:
    """Return `read_sheets` with text in Arrow's compact form, which holds no numbers."""
    given_paths = [path] if isinstance(path, str | os.PathLike) else path
    paths = [Path(os.path.expanduser(given)) for given in given_paths]
    if not paths:
        raise ValueError("name at least one file")
    targets = _normalize_names([names] if isinstance(names, str) else names)
    titles = [sheets] if isinstance(sheets, str) else sheets
    first_workbook = next(filter(is_workbook, paths), None)
    tables: list[pd.DataFrame] = []
    for file_path in paths:
        known_names = targets | _normalize_names(tables[0] if tables else [])
        file_titles = titles if file_path == first_workbook else []
        tables += _read_file(file_path, known_names, targets, file_titles)
    return tables


def select_table(tables: list[pd.DataFrame], names: Iterable[str]) -> pd.DataFrame:
    """Return the one table that has the most of `names`."""
    keys = _normalize_names(names)
    scores = [len(_normalize_names(table) & keys) for table in tables]
    best = [t for t, score in zip(tables, scores, strict=True) if score == max(scores)]
    if len(best) > 1:
        raise ValueError(
            f"{[get_origin(table).name for table in best]} all have these columns; "
            "keep one of them in the file, or name one with read_sheet(sheet=...)"
        )
    return best[0]


def is_workbook(path: Path) -> bool:
    """Return whether `path` has the extension of a workbook that can be read."""
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _normalize_names(names: Iterable[object]) -> set[str]:
    return set(map(normalize_name, names)) - {""}


def _read_file(
    path: Path, names: set[str], targets: set[str], titles: Sequence[str]
) -> list[pd.DataFrame]:
    if path.stat().st_size > MAX_BYTE_COUNT:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTE_COUNT:,} bytes")
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path}: save it as .xlsx or as CSV UTF-8")
    try:
        if is_workbook(path):
            from .workbooks import read_workbook  # importing openpyxl takes 0.1 s

            return read_workbook(path, names, targets, titles)
        return [read_text_file(path, names)]
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
