"""The output of `plots.Explorer`. tests/book/test_pages.py tests its controls."""

import json
import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import pytest

from krogh_helpers import plots

CONTROLS = {"Slope": [1, 2, 3], "Name": ["a", "</script><b>"]}


def build_bundle(initial=(2, "a"), last_offset=0.0):
    figure, ax = plt.subplots()

    def draw_line(slope, name):
        ax.plot([0, 1], [0, slope + last_offset * (slope == 3)], "o-", label="line")
        return f"{name} has slope {slope}"

    explorer = plots.Explorer(figure, draw_line, CONTROLS, initial, alt='"A line"')
    return figure, explorer._repr_mimebundle_()


def parse_data(html):
    (text,) = re.findall(r"parentElement, (.*)\);", html)
    return json.loads(text)


def test_frames_are_in_row_major_order_and_share_equal_shapes():
    data = parse_data(build_bundle()[1]["text/html"])
    assert data["readouts"][data["initial"]] == "a has slope 2"
    assert data["frames"] == [[0], [0], [1], [1], [2], [2]]


def test_every_frame_defines_the_markers_that_it_uses():
    data = parse_data(build_bundle()[1]["text/html"])
    for shape in data["shapes"]:
        svg = data["background"] + shape + "</svg>"
        ids = {element.get("id") for element in ElementTree.fromstring(svg).iter()}
        assert set(re.findall(r'(?:href="|url\()#([^")]+)', shape)) <= ids
        assert "<use" in shape


def test_still_figure_has_initial_frame_and_limits_of_all_frames():
    figure, _ = build_bundle()
    (line,) = figure.axes[0].lines
    assert line.get_ydata().tolist() == [0, 2]
    assert figure.axes[0].get_ylim()[1] > 3
    assert not plt.fignum_exists(figure.number)


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(
    "draw_value",
    [
        lambda ax, value: ax.plot(1, value, "o"),
        lambda ax, value: ax.scatter(1, value),
        lambda ax, value: ax.vlines(1, 2, value),
        lambda ax, value: ax.bar(1, value - 2, bottom=2),
    ],
    ids=["marker", "scatter", "interval", "bar"],
)
@pytest.mark.parametrize("outside", [0.5, 9])
def test_limits_that_cut_off_a_hidden_frame_are_autoscaled(draw_value, scale, outside):
    figure, ax = plt.subplots()
    ax.set(xlim=(2, 0), yscale=scale, ylim=(1, 4))

    def draw_frame(value):
        draw_value(ax, value)
        return ""

    plots.Explorer(figure, draw_frame, {"Value": [3, outside]}, alt="")
    low, high = ax.get_ylim()
    assert low <= min(3, outside) < max(3, outside) <= high
    assert ax.get_xlim() == (2, 0)


def test_output_is_repeatable_and_text_fingerprints_hidden_frames():
    first, repeated, changed = (build_bundle(last_offset=d)[1] for d in (0, 0, 1e-6))
    assert first == repeated
    assert first["text/plain"] != changed["text/plain"]


def test_text_is_escaped_in_html():
    html = build_bundle(initial=(1, "</script><b>"))[1]["text/html"]
    assert html.count("</script>") == 1
    assert "<b>" not in html
    assert 'alt="&quot;A line&quot;"' in html


def test_invalid_initial_values_are_rejected():
    with pytest.raises(ValueError, match="initial must take one value from each of"):
        build_bundle(initial=(4, "a"))
