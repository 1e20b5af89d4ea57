"""Have the search rank first the section to which the notation page links a word."""

import re
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

#: A link that opens a table row, or follows a comma there: word, page and heading.
_LINK = re.compile(r"(?:^\| |\), )\[(.+?)\]\(([\w-]+)\.\w+#?([\w-]*)\)", re.MULTILINE)


def add_entries(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Add a main index entry for each word that this page defines."""
    notation = Path(app.srcdir, "book", "notation.md").read_text("utf-8")
    headings = app.env.metadata[docname].get("myst_slugs", {})
    entries = [
        ("single", word.lower(), headings[slug][1] if slug else "", "main", None)
        for word, page, slug in _LINK.findall(notation)
        # MyST reports a link to a missing heading.
        if f"book/{page}" == docname and (not slug or slug in headings)
    ]
    doctree += addnodes.index(entries=entries)


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", add_entries)
