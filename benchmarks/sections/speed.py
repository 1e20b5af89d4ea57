"""Training time beside the peers, and the time and memory of each entry point."""

import re

import numpy as np
import pandas as pd

from .. import entries, speed
from ..jobs import ROOT, read_results
from .formatting import Fields, format_table


def compute_fields() -> Fields:
    """Tabulate the timed studies."""
    models = read_results("models").set_index("tool")
    ours, baseline = models.loc["KerasMembers"], models.loc["model.fit"]
    rounds = read_results("rounds").groupby("tool").seconds.median()
    dask = read_results("dask").iloc[0]
    return _summarize_training() | {
        "entries": _format_entries(),
        "chapters": _format_chapters(),
        "models": f"{ours.seconds:.1f} s against {baseline.seconds:.0f} s "
        f"({baseline.seconds / ours.seconds:.0f}×), with an RMSE of {ours.rmse:.2f} "
        f"against {baseline.rmse:.2f}",
        "rounds": f"{rounds['ours']:.1f} s against {rounds['BayBE']:.1f} s",
        "round_share": f"{rounds['ours'] / rounds['BayBE']:.2f}",
        "dask": f"{dask.tasks} tasks gave {'the same' if dask.equal else 'OTHER'} results",
    }


def _format_seconds(seconds: float) -> str:
    if np.isnan(seconds):
        return ""
    if seconds < 0.1:
        return f"{1000 * seconds:.2g} ms"
    return f"{seconds:#.3g}".removesuffix(".") + " s"


def _summarize_training() -> Fields:
    times = read_results("training").groupby("tool")[["cold", "warm"]].median()
    ratios = times / times.loc["ours"]
    rows = {
        tool: {
            heading: f"{_format_seconds(times[key][tool])} ({ratios[key][tool]:.1f}×)"
            for key, heading in (("cold", "First call"), ("warm", "Later calls"))
        }
        for tool in ("ours", *speed.TRAINING_PEERS)
    }
    ours, theirs = (1e6 * times.warm[tool] / n for tool, n in speed.PAPER_STEPS.items())
    return {
        "warm_speedup": f"{ratios.warm['Keras loop']:.1f}",
        "cold_speedup": f"{ratios.cold['Keras loop']:.1f}",
        "training": format_table(rows, "Tool"),
        "step": f"{ours:.1f} µs, against {theirs:.0f} µs ({theirs / ours:.0f}×)",
        "our_rate": f"{speed.TRAINING_FLOPS / times.warm['ours'] / 1e9:.0f}",
        "peak_rate": f"{speed.PRODUCT_FLOPS / times.warm['matrix product'] / 1e9:.0f}",
    }


def _format_entries() -> str:
    rows = {}
    for run in pd.DataFrame(entries.JOBS).merge(read_results("entries")).itertuples():
        shape = f", n = {run.row_count:,}" if run.row_count else ""
        rows[f"`{run.entry}`{shape}"] = {
            "First call": _format_seconds(run.cold),
            "Later calls": _format_seconds(run.warm),
            "Peak MB": f"{run.megabytes:,}",
        }
    return format_table(rows, "Call")


def _format_chapters() -> str:
    """Tabulate each chapter's run time, in the order of the table of contents."""
    seconds = read_results("chapters").set_index("chapter").seconds
    contents = (ROOT / "_toc.yml").read_text(encoding="utf-8")
    rows = {}
    for name in re.findall(r"file: book/(.+)", contents):
        if name in seconds:
            notebook = (ROOT / "book" / f"{name}.ipynb").read_text(encoding="utf-8")
            title = re.findall(r'"# (.+?)\\n"', notebook)[0]
            rows[f"[{title}]({name}.ipynb)"] = {"Seconds": f"{seconds[name]:.0f}"}
    return format_table(rows, "Chapter")
