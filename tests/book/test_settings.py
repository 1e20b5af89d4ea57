"""The chapters run, or stop with a clear message, at settings other than the book's."""

import re
from dataclasses import replace

import nbformat
import pytest
from nbclient import NotebookClient

from krogh_helpers import paper
from tests.book.outputs import NOTEBOOKS, extract_lines
from tests.book.summary import ROOT

SETTINGS_CELLS = {
    path.stem: cell.source
    for path in NOTEBOOKS
    for cell in nbformat.read(path, 4).cells
    if "settings" in cell.metadata.get("tags", ())
}


def assign_values(source, values):
    """Return `source` with the first assignment of each name in `values` replaced."""
    for name, value in values.items():
        source, count = re.subn(
            rf"(?m)^{name} = .*", f"{name} = {value}", source, count=1
        )
        assert count == 1, name
    return source


def run_chapter(name, edit_settings):
    """Return a chapter's output, after `edit_settings` changed its settings' source."""
    notebook = nbformat.read(ROOT / "book" / f"{name}.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    settings = next(
        (c for c in cells if c.source == SETTINGS_CELLS.get(name)), cells[0]
    )
    settings.source = edit_settings(settings.source)
    NotebookClient(notebook, resources={"metadata": {"path": ROOT / "book"}}).execute()
    return "\n".join(line for cell in cells for line in extract_lines(cell.outputs))


@pytest.mark.parametrize(
    "name",
    [name for name, source in SETTINGS_CELLS.items() if "\nEXAMPLES = " in source],
)
def test_settings_cell_rejects_too_few_examples(name):
    source = assign_values(SETTINGS_CELLS[name], {"EXAMPLES": 4})
    with pytest.raises(ValueError, match=r"examples must be .*10.*4"):
        exec(source, {"paper": paper, "replace": replace})


@pytest.mark.slow
def test_weights_chapter_reports_that_no_run_converged():
    values = {"RUNS": 2, "WAVE": "lambda x: np.sin(50 * x)"}
    output = run_chapter("weights", lambda source: assign_values(source, values))
    assert "No run had all members converge" in output
    assert not re.search(r"\bnan\b|Warning", output)


@pytest.mark.slow
def test_own_data_chapter_accepts_a_goal_of_zero_and_a_bare_path():
    def edit_settings(source):
        source = assign_values(source, {"FILES": "EXAMPLE_SHEET"})
        return source + "\nSETTINGS['goal'] = 0"

    output = run_chapter("your-data", edit_settings)
    assert output.count("Reading the example sheet") == 1
    assert "chance" in output
    assert "64 measured" in output
