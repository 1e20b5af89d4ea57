"""Open the built book, and JupyterLab, in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_notebook, new_output
from playwright.sync_api import expect, sync_playwright

from tests.book.summary import ROOT

PAGES = sorted(
    p.stem for p in (ROOT / "book").iterdir() if p.suffix in (".md", ".ipynb")
)
RAW_MARKUP = re.compile(
    r"\$|\\[a-z]{2,}|\{[a-z]+\}`|`|\]\(|\*\*|\| ?---|:::|<!--|\.\. \w+::"
)
PROSE = """() => {
    const article = document.querySelector("article").cloneNode(true);
    article.querySelectorAll("pre, code, script, style, .katex, dt.sig")
        .forEach(node => node.remove());
    return article.textContent;
}"""
# Elements that overflow a container, unless it scrolls and shows the scroll hint.
FIND_CLIPPED = """() => {
    const parts = ".katex-html > .base, table, pre, .text_html p, img";
    return [...document.querySelectorAll(`article :is(${parts})`)].filter(part => {
        const range = document.createRange();
        range.selectNodeContents(part);
        const content = part.matches("pre, p") ? range : part;
        const {left, right, width} = content.getBoundingClientRect();
        for (let box = part; box && width; box = box.parentElement) {
            const overflow = getComputedStyle(box).overflowX;
            if (overflow == "visible" && box != document.body) continue;
            const edges = box.getBoundingClientRect();
            if (left < edges.left - 2) return true;
            if (right < edges.right + 2) continue;
            const hint = getComputedStyle(box, "::before");
            const hasHint = hint.content.includes("scroll") && hint.display != "none";
            return !(overflow == "auto" && hasHint && box.tabIndex == 0);
        }
    }).map(part => part.textContent.trim().slice(0, 50));
}"""
# A scroll hint is enough for a table, but an equation must be readable at once.
FIND_WIDE_EQUATIONS = """() => [...document.querySelectorAll("article .katex-display")]
    .filter(equation => equation.scrollWidth > equation.clientWidth + 1)
    .map(equation => equation.querySelector("annotation").textContent)"""
UNFOLD = """async () => {
    document.querySelectorAll("article details").forEach(part => part.open = true);
    document.body.getBoundingClientRect();
    await document.fonts.ready;
    // The sidebar slides in after a resize, and the article's width changes until it stops.
    await Promise.allSettled(document.getAnimations().map(each => each.finished));
    for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
}"""
# Text that is too light for white paper: all of its RGB channels exceed 160.
FIND_LIGHT_TEXT = """() => [...document.querySelectorAll(
    "article :is(h2, p, li, td, th, pre, .explorer-readout)"
)].filter(part => {
    const channels = getComputedStyle(part).color.match(/[0-9.]+/g).slice(0, 3);
    return channels.every(channel => channel > 160);
}).map(part => part.textContent.trim().slice(0, 50))"""
BROWSER_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PRINT_WIDTH = 700  # CSS pixels between the margins of A4 paper
KERNEL_METADATA = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
UNTRUSTED_NOTEBOOKS = ["untracked", "context"]
EXPLORER_PAGES = [
    path.stem
    for path in sorted((ROOT / "book").glob("*.ipynb"))
    if "plots.Explorer(" in path.read_text("utf-8")
]

pytestmark = pytest.mark.slow
read_bytes = cache(Path.read_bytes)


def build_book(source, output_directory, **variables):
    command = [Path(sys.executable).with_name("jupyter-book"), "build", source, "-q"]
    subprocess.run(
        [*command, "-W", "-n", "--path-output", output_directory],
        env=os.environ | {"BOOK_REPOSITORY": ""} | variables,
        check=True,
    )
    return output_directory / "_build" / "html"


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    return build_book(ROOT, tmp_path_factory.mktemp("book"))


@pytest.fixture(scope="module")
def site(html):
    handler = partial(SimpleHTTPRequestHandler, directory=html)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    names = ("google-chrome", "chromium", "chromium-browser")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("no Chromium or Chrome on PATH, so the built pages were not opened")
    expect.set_options(timeout=30_000)  # as for clicks; a busy machine needs it
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=BROWSER_FLAGS)


@pytest.fixture(scope="module")
def shared_page(browser):
    """One page for most tests, since opening a window costs more than loading a chapter."""
    with browser.new_page() as page:
        yield page


@pytest.fixture
def page(shared_page, site):
    """A page at a phone's width, on which an error or external request fails the test."""
    errors = []

    def check_request(request):
        if not request.url.startswith((site, "data:")):
            errors.append(f"external request: {request.url}")

    listeners = {
        "request": check_request,
        "response": lambda reply: reply.status < 400 or errors.append(reply.url),
        "console": lambda line: line.type == "error" and errors.append(line.text),
        "pageerror": lambda error: errors.append(error.message),
    }
    shared_page.set_viewport_size({"width": 390, "height": 800})
    shared_page.emulate_media(media="screen", color_scheme="light")
    for event, listener in listeners.items():
        shared_page.on(event, listener)
    yield shared_page
    shared_page.goto("about:blank")
    for event, listener in listeners.items():
        shared_page.remove_listener(event, listener)
    assert errors == []


def assert_layout_fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(FIND_CLIPPED) == []
    assert page.evaluate(FIND_WIDE_EQUATIONS) == []


def test_every_chapter_can_be_downloaded(html):
    for notebook in (ROOT / "book").glob("*.ipynb"):
        link = f"_sources/book/{notebook.name}"
        assert link in (html / "book" / f"{notebook.stem}.html").read_text("utf-8")
        assert (html / link).read_bytes() == notebook.read_bytes()


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_on_phone_desktop_and_paper(page, site, html, name):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{site}book/{name}.html")
    assert_layout_fits(page, 390)

    expect(page.locator(".katex")).to_have_count(page.locator(".math").count())
    assert page.locator(".katex-error").count() == 0
    assert RAW_MARKUP.findall(page.evaluate(PROSE)) == []
    assert page.locator(".caption-number").count() == 0  # numbers are the paper's
    assert page.locator(".dropdown-launch-buttons, .fa-github").count() == 0
    are_loaded = "all => all.every(image => image.naturalWidth > 0 && image.alt != '')"
    assert page.eval_on_selector_all("article img", are_loaded)
    links = page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")
    for parts in {urlsplit(link) for link in links if link.startswith(site)}:
        target = read_bytes(html / unquote(parts.path[1:]))
        assert not parts.fragment or f'id="{parts.fragment}"'.encode() in target

    page.locator("button.primary-toggle:visible").first.click()
    page.locator(".bd-sidebar-primary a", has_text="Notation").click(trial=True)
    page.keyboard.press("Escape")
    assert_layout_fits(page, 1400)

    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert_layout_fits(page, PRINT_WIDTH)
    assert page.evaluate(FIND_LIGHT_TEXT) == []
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.parametrize("width", [1400, 390])
def test_sidebar_link_opens_page(page, site, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{site}book/index.html")
    if width < 900:
        page.locator("button.primary-toggle:visible").first.click()
    page.locator(".bd-sidebar-primary a", has_text="Notation").click()
    expect(page.locator("article h1")).to_contain_text("Notation")


def assert_controls_select_frames(explorer):
    """Check that each control changes the image from the keyboard, and restores it."""
    image, controls = explorer.locator("img"), explorer.locator("input, select")
    expect(controls.first).to_be_visible()
    for control in controls.all():
        initial_source = image.get_attribute("src")
        is_first = control.input_value() == "0"
        is_menu = control.evaluate("control => control.matches('select')")
        keys = ("ArrowUp", "ArrowDown") if is_menu else ("ArrowLeft", "ArrowRight")
        change, undo = reversed(keys) if is_first else keys
        control.press(change)
        expect(control).to_be_focused()
        assert image.get_attribute("src") != initial_source
        image.evaluate("image => image.decode()")  # raises if the SVG is invalid
        control.press(undo)
        assert image.get_attribute("src") == initial_source


@pytest.mark.parametrize("name", EXPLORER_PAGES)
def test_explorer_responds_to_keyboard_and_prints_still(page, site, name):
    page.goto(f"{site}book/{name}.html")
    explorers = page.locator(".explorer").all()
    assert explorers
    assert sum(len(explorer.inner_html().encode()) for explorer in explorers) < 1e6
    for explorer in explorers:
        assert_controls_select_frames(explorer)
    page.emulate_media(media="print")
    expect(page.locator(".explorer :is(input, select):visible")).to_have_count(0)
    expect(page.locator(".explorer img:visible")).to_have_count(len(explorers))
    expect(page.locator(".explorer-value").first).to_be_visible()


def get_figure_states(page):
    """Return the controls' values, and what the figures with controls show."""
    return page.eval_on_selector_all(
        "article :is(input, select, img, .explorer-value, .explorer-readout)",
        "all => all.map(part => part.value ?? part.src ?? part.textContent)",
    )


@pytest.mark.parametrize("name", EXPLORER_PAGES)
def test_figures_match_restored_controls_after_back(browser, site, name):
    # Reduced motion pauses the animation, whose slider is restored too.
    with browser.new_page(reduced_motion="reduce") as page:
        page.goto(f"{site}book/{name}.html")
        initial_states = get_figure_states(page)
        for control in page.locator(
            ":is(.explorer, .controls) :is(input, select)"
        ).all():
            control.press("End" if control.input_value() == "0" else "Home")
        expected = get_figure_states(page)
        assert expected != initial_states
        page.goto(f"{site}book/notation.html")
        page.go_back()
        page.evaluate("new Promise(requestAnimationFrame)")  # pageshow follows load
        assert get_figure_states(page) == expected


def test_explorer_shows_frame_of_selected_values(page, site):
    page.goto(f"{site}book/decomposition.html")
    readout = page.locator(".explorer").get_by_role("status")
    expect(readout).to_contain_text("error 1.00 = mean member error 11.67")
    page.get_by_role("slider", name="Guess A").press("Home")
    page.get_by_role("slider", name="Weight of C").press("Home")
    # The guesses 5 and 11 have half of the weight each, and the truth is 10.
    expect(readout).to_contain_text("4.00 = mean member error 13.00 − ambiguity 9.00")


def test_wide_table_keeps_minimum_column_width(page, site):
    page.goto(f"{site}book/report.html")
    assert page.locator("#the-evidence td").first.bounding_box()["width"] > 120


def test_contents_drawer_closes_on_click(page, site):
    page.goto(f"{site}book/weights.html")
    page.locator("button.secondary-toggle").click()
    page.locator("dialog[open] a", has_text="Exercises").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#exercises h2")).to_be_in_viewport()


def test_enlarge_dialog_supports_keyboard(page, site):
    page.goto(f"{site}book/index.html")
    button = page.get_by_role("button", name="Enlarge")
    button.press("Enter")
    assert page.locator("dialog[open] img").bounding_box()["width"] > 700
    page.keyboard.press("ArrowRight")
    page.wait_for_function("document.activeElement.scrollLeft > 0")
    page.keyboard.press("Escape")
    expect(button).to_be_focused()


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_animation_follows_reduced_motion_and_pause(browser, site, motion):
    with browser.new_page(reduced_motion=motion) as page:  # the clock is per context
        page.clock.install()
        page.goto(f"{site}book/active-learning.html")
        image = page.get_by_alt_text("An animation")

        def is_advancing():
            before = image.evaluate("image => image.src")
            page.clock.fast_forward(1500)
            after = image.evaluate("image => image.src")
            assert after.endswith(".png")  # a GIF could not be paused
            return page.request.get(before).body() != page.request.get(after).body()

        is_playing = motion != "reduce"
        assert is_advancing() == is_playing
        page.get_by_role("button", name="Pause" if is_playing else "Play").press(
            "Enter"
        )
        assert is_advancing() != is_playing


@pytest.mark.parametrize("name", ["weights.ipynb", "notation.md"])
def test_the_download_button_shows_focus_and_saves_the_file(page, site, name):
    page.goto(f"{site}book/{Path(name).stem}.html")
    button = page.get_by_label("Download this page")
    button.focus()
    expect(button).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").press("Enter")
    assert download.value.suggested_filename == name
    assert download.value.path().read_bytes() == (ROOT / "book" / name).read_bytes()


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("ambiguity", "decomposition.html#ambiguity"),
        ("hold-out", "cross-validation.html#from-hold-outs-to-the-ensemble-s-error"),
        ("weights", "weights.html"),
        ("active learning", "active-learning.html"),
    ],
)
def test_search_ranks_definition_first(page, site, words, first):
    page.goto(f"{site}search.html?q={words}")
    expect(page.locator("ul.search a").first).to_have_attribute("href", f"book/{first}")
    expect(page.locator("ul.search .context").first).not_to_contain_text("\\")
    page.wait_for_load_state("networkidle")
    expect(page.locator("#search-results")).not_to_contain_text("Contents")


def test_the_published_book_links_to_its_repository(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "book", source / "book")
    config = yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))
    config["sphinx"]["config"]["suppress_warnings"] = [
        "myst"
    ]  # most pages are left out
    (source / "_config.yml").write_text(yaml.safe_dump(config))
    toc = "{format: jb-book, root: book/install, chapters: [file: book/context]}"
    (source / "_toc.yml").write_text(toc)

    workflow = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text("utf-8"))
    (step,) = (s for s in workflow["jobs"]["test"]["steps"] if "env" in s)
    github = {"server_url": "https://github.com", "repository": "a-b/c-d", "sha": "f00"}
    variables = {
        name: re.sub(r"\${{ github\.(\w+) }}", lambda match: github[match[1]], value)
        for name, value in step["env"].items()
    }
    pages = build_book(source, tmp_path, **variables) / "book"
    chapter = (pages / "context.html").read_text("utf-8")
    assert 'href="https://github.com/a-b/c-d"' in chapter
    assert "/v2/gh/a-b/c-d/f00?urlpath=lab/tree/book/context.ipynb" in chapter
    text = re.sub("<.*?>", "", (pages / "install.html").read_text("utf-8"))
    assert "git clone https://github.com/a-b/c-d\ncd c-d" in text


@pytest.fixture(scope="module")
def lab(request, tmp_path_factory):
    """The URL of JupyterLab and its copy of the book directory, with no user settings.

    It starts as `make lab` does, or as on Binder, whose home directory is the clone.
    """
    tmp_path = tmp_path_factory.mktemp("lab")
    clone = tmp_path / "clone"
    for name in ("book", ".jupyter"):
        shutil.copytree(ROOT / name, clone / name)
    for arguments in (["init", "--quiet"], ["add", "book"]):
        subprocess.run(["git", *arguments], cwd=clone, check=True)
    # A stored figure whose notebook is untracked, or differs from the tracked one.
    excerpt = nbformat.read(ROOT / "book" / "decomposition.ipynb", 4)
    is_explorer = ["plots.Explorer(" in cell.source for cell in excerpt.cells]
    del excerpt.cells[is_explorer.index(True) + 1 :]
    for name in UNTRUSTED_NOTEBOOKS:
        nbformat.write(excerpt, clone / "book" / f"{name}.ipynb")
    directories = {
        "JUPYTER_CONFIG_DIR": str(tmp_path),
        "JUPYTER_RUNTIME_DIR": str(tmp_path),
        "JUPYTER_DATA_DIR": str(tmp_path / "data"),  # missing, as for a new user
    }
    (options,) = re.findall(r"jupyter lab (.*)", (ROOT / "Makefile").read_text("utf-8"))
    if request.param == "binder":
        directories["JUPYTER_CONFIG_DIR"] = str(clone / ".jupyter")
        options = "--LabApp.default_url=/lab/tree/book/chapters.md"
    command = [sys.executable, "-m", "jupyterlab", *options.split(), "--no-browser"]
    command += ["--ip=127.0.0.1", "--allow-root", "--LabApp.extension_manager=readonly"]
    with subprocess.Popen(command, cwd=clone, env=os.environ | directories) as server:
        try:
            deadline = time.monotonic() + 60
            while not list(tmp_path.glob("jpserver-*-open.html")):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            (file,) = tmp_path.glob("jpserver-*.json")
            url = "{url}?token={token}".format(**json.loads(file.read_text("utf-8")))
            yield url, clone / "book"
        finally:
            server.terminate()


@pytest.mark.parametrize("lab", ["make"], indirect=True)
def test_jupyterlab_opens_on_the_rendered_list_of_chapters(browser, lab):
    url, _ = lab
    with browser.new_page() as page:
        page.goto(url)
        title = page.locator(".jp-MarkdownViewer h1:visible")
        expect(title).to_contain_text("The chapters in order")
        page.get_by_role("link", name="notation page").click()
        expect(title).to_contain_text("Notation")


def open_first_explorer(page, lab, name):
    """Open a notebook in its own workspace, and return its first figure with controls."""
    url, _ = lab
    # JupyterLab renders only the cells near the viewport.
    page.set_viewport_size({"width": 1200, "height": 6000})
    page.goto(url.replace("?", f"lab/workspaces/{name}/tree/{name}.ipynb?"))
    return page.locator(".explorer").first


def run_all_cells(page):
    expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()


@pytest.mark.parametrize("lab", ["make"], indirect=True)
def test_jupyterlab_shows_controls_of_a_chapter_without_running_it(browser, lab):
    with browser.new_page() as page:
        assert_controls_select_frames(open_first_explorer(page, lab, "conjecture"))


@pytest.mark.parametrize("lab", ["make"], indirect=True)
@pytest.mark.parametrize("name", UNTRUSTED_NOTEBOOKS)
def test_jupyterlab_shows_still_explorer_until_its_hint_is_followed(browser, lab, name):
    with browser.new_page() as page:
        explorer = open_first_explorer(page, lab, name)
        expect(explorer).to_contain_text("choose Run All Cells")
        assert explorer.locator("img").evaluate("image => image.naturalWidth") > 0
        run_all_cells(page)
        expect(explorer.locator("input").first).to_be_attached(timeout=180_000)
        assert_controls_select_frames(explorer)


@pytest.mark.parametrize("lab", ["make", "binder"], indirect=True)
def test_jupyterlab_keeps_a_solution_folded_when_it_runs(browser, lab):
    url, book_directory = lab

    def make_folded_cell(source, *outputs):
        hidden = {"source_hidden": True}
        return new_code_cell(source, metadata={"jupyter": hidden}, outputs=[*outputs])

    cells = [
        make_folded_cell(
            "# Solution\nprint(6 * 7)", new_output("stream", text="stored answer\n")
        ),
        make_folded_cell("# Solution\n1 / 0"),
        make_folded_cell("# Checks", new_output("stream", text="Every check passed.")),
    ]
    cells[0].metadata.jupyter["outputs_hidden"] = True
    notebook = new_notebook(cells=cells, metadata=KERNEL_METADATA)
    nbformat.write(notebook, book_directory / "decomposition.ipynb")

    with browser.new_page() as page:
        page.goto(url)
        page.get_by_role("link", name="the decomposition").first.click()
        solution, broken, checks = (
            page.locator(".jp-CodeCell").nth(number) for number in range(3)
        )
        expect(checks.get_by_text("Every check passed.")).to_be_visible()
        expect(solution.get_by_text("stored answer")).to_be_hidden()
        run_all_cells(page)
        expect(broken.get_by_text("division by zero")).to_be_visible()
        expect(solution.get_by_text("42")).to_be_hidden()
        solution.get_by_text("# Solution").click()
        expect(solution.get_by_text("42")).to_be_visible()
