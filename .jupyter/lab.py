"""`jupyter lab --config=.jupyter/lab.py` opens the book on its list of chapters.

On Binder the clone is the home folder, so Jupyter finds the other files here by itself.
"""

import os
from pathlib import Path

folder = Path(__file__).resolve().parent
os.environ["JUPYTER_CONFIG_PATH"] = str(folder)  # labconfig/ renders Markdown

c = get_config()  # noqa: F821
c.ServerApp.root_dir = str(folder.parent / "book")
c.ServerApp.tornado_settings = {"static_custom_path": [str(folder / "custom")]}
c.LabApp.custom_css = True
c.LabApp.default_url = "/lab/tree/chapters.md"
