"""A figure with controls, whose frames are all drawn in advance."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from html import escape
from io import BytesIO
from itertools import chain, product
from pathlib import Path
from string import Template
from typing import Any
from xml.etree import ElementTree

import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .style import legend

TEMPLATE = Path(__file__).with_suffix(".html")


class Explorer:
    """A figure with sliders and menus that needs no kernel: end a cell with it.

    Where scripts do not run, as in an untrusted notebook, it shows the initial frame.

    Parameters
    ----------
    figure
        The axes, with whatever all frames share. Axis limits cover all frames: those
        that would cut off data are autoscaled. Labelled artists get a legend.
    draw
        Called once for each combination of values, with one argument per control. It
        adds that frame's artists to the axes, and returns a line of text about them.
    controls
        The values of each control, by label. Numbers give a slider, strings a menu.
    initial
        One value per control. The default is the first of each.
    alt
        A description of the figure, for screen readers.
    """

    def __init__(
        self,
        figure: Figure,
        draw: Callable[..., str],
        controls: Mapping[str, Iterable[float | str]],
        initial: Sequence[float | str] | None = None,
        *,
        alt: str,
    ) -> None:
        plt.close(figure)  # or the notebook would also show all frames overlaid
        options = {label: list(values) for label, values in controls.items()}
        states = list(product(*options.values()))
        if not states or (initial is not None and tuple(initial) not in states):
            raise ValueError(f"initial must take one value from each of {options}")
        initial_index = 0 if initial is None else states.index(tuple(initial))

        frames, readouts = zip(
            *(_draw_frame(figure, draw, state) for state in states), strict=True
        )
        for ax in figure.axes:
            _autoscale_clipped_axes(ax)
        if any(ax.get_legend_handles_labels()[1] for ax in figure.axes):
            legend(figure)
        other_artists = list(
            chain(*frames[:initial_index], *frames[initial_index + 1 :])
        )
        for artist in other_artists:
            artist.set_visible(False)
        png = b64encode(_save_figure(figure, "png")).decode()
        figure.set_layout_engine("none")
        svg = _save_frames(figure, frames)
        for artist in other_artists:
            artist.remove()

        data = _split_svg(svg, len(frames)) | {
            "controls": [_describe_control(*item) for item in options.items()],
            "readouts": readouts,
            "initial": initial_index,
        }
        digest = sha256(svg + repr((options, readouts)).encode()).hexdigest()[:12]
        self._bundle = {
            "text/html": Template(TEMPLATE.read_text("utf-8")).substitute(
                png=png,
                alt=escape(alt),
                width=round(figure.bbox.width),
                readout=escape(readouts[initial_index]),
                # A literal "<" could end the script element.
                data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
            ),
            "image/png": png,
            "text/plain": f"{figure!r}\n{len(frames)} frames: #{digest}",
        }

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return self._bundle


def _draw_frame(
    figure: Figure, draw: Callable[..., str], state: tuple[float | str, ...]
) -> tuple[list[Artist], str]:
    """Return the artists that `draw(*state)` adds to the axes, and its text."""
    existing = {artist for ax in figure.axes for artist in ax.get_children()}
    for ax in figure.axes:
        ax.set_prop_cycle(None)
    readout = draw(*state)
    artists = [a for ax in figure.axes for a in ax.get_children() if a not in existing]
    return artists, readout


def _autoscale_clipped_axes(ax: Axes) -> None:
    bounds = ax.viewLim.expanded(1.001, 1.001)  # a tolerance for rounding
    if ax.dataLim.x0 < bounds.xmin or ax.dataLim.x1 > bounds.xmax:
        ax.autoscale(axis="x")
    if ax.dataLim.y0 < bounds.ymin or ax.dataLim.y1 > bounds.ymax:
        ax.autoscale(axis="y")


def _describe_control(label: str, values: list[float | str]) -> dict[str, Any]:
    texts = [value if isinstance(value, str) else f"{value:.4g}" for value in values]
    return {"label": label, "values": texts, "isMenu": isinstance(values[0], str)}


def _save_figure(figure: Figure, file_format: str) -> bytes:
    """Return the file's content, free of dates and random ids so that it is repeatable."""
    buffer = BytesIO()
    with plt.rc_context({"svg.hashsalt": "explorer", "savefig.bbox": None}):
        figure.savefig(buffer, format=file_format, metadata={"Date": None})
    return buffer.getvalue()


def _save_frames(figure: Figure, frames: Sequence[list[Artist]]) -> bytes:
    """Return one SVG of all frames, where the id of each artist names its frame."""
    for index, artists in enumerate(frames):
        for artist in artists:
            artist.set_visible(True)
            artist.set_gid(f"frame-{index}")
    return _save_figure(figure, "svg")


def _split_svg(svg: bytes, frame_count: int) -> dict[str, Any]:
    """Return the shared background, the distinct shapes and each frame's shape indices."""
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # drop the XML namespace
        element.tail = None
        if link := element.attrib.pop("{http://www.w3.org/1999/xlink}href", None):
            element.set("href", link)
        for name in {"d", "x", "y"} & set(element.attrib):  # truncate to 0.1 point
            truncated = re.sub(r"(\.\d)\d+", r"\1", element.attrib[name])
            element.set(name, " ".join(truncated.split()))
    # A marker or glyph is defined at its first use, but any frame may need it.
    for parent in root.findall("g//defs/.."):
        for definitions in parent.findall("defs"):
            parent.remove(definitions)
            root.append(definitions)

    shapes: dict[str, int] = {}
    frames: list[list[int]] = [[] for _ in range(frame_count)]
    for parent in list(root.iter("g")):
        for group in [g for g in parent if g.get("id", "").startswith("frame-")]:
            parent.remove(group)
            index = int(group.attrib["id"].removeprefix("frame-"))
            shape = "".join(ElementTree.tostring(part, "unicode") for part in group)
            frames[index].append(shapes.setdefault(shape, len(shapes)))
    root.set("xmlns", "http://www.w3.org/2000/svg")
    background = ElementTree.tostring(root, "unicode").removesuffix("</svg>")
    return {"background": background, "shapes": list(shapes), "frames": frames}
