"""`jupyter lab --config=.jupyter/lab.py` opens the book on its list of chapters.

On Binder the clone is the home directory, so Jupyter finds the other files here by itself.
"""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import nbformat
from jupyter_core.paths import jupyter_data_dir
from nbformat.sign import NotebookNotary


def trust_chapters(book_directory: Path) -> None:
    """Sign the chapters as Git tracks them, so that their figures' scripts run.

    A signature covers content, so a notebook that is copied into `book_directory`, even
    over a chapter, stays untrusted. Without a Git repository nothing is signed.
    """

    def run_git(*arguments: str) -> str:
        return subprocess.check_output(
            ["git", *arguments],
            cwd=book_directory,
            encoding="utf-8",
            stderr=subprocess.DEVNULL,
        )

    Path(jupyter_data_dir()).mkdir(mode=0o700, parents=True, exist_ok=True)
    notary = NotebookNotary(data_dir=jupyter_data_dir())
    with suppress(FileNotFoundError, subprocess.CalledProcessError):
        for name in run_git("ls-files", "*.ipynb").splitlines():
            notary.sign(nbformat.reads(run_git("show", f":./{name}"), 4))
    notary.store.close()


config_directory = Path(__file__).resolve().parent
os.environ["JUPYTER_CONFIG_PATH"] = str(config_directory)  # labconfig/ renders Markdown
trust_chapters(config_directory.parent / "book")

c = get_config()  # noqa: F821
c.ServerApp.root_dir = str(config_directory.parent / "book")
c.ServerApp.tornado_settings = {
    "static_custom_path": [str(config_directory / "custom")]
}
c.LabApp.custom_css = True
c.LabApp.default_url = "/lab/tree/chapters.md"
