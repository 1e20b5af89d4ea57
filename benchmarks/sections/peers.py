"""RMSE and fit time beside the peers."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from krogh_helpers import plots

from ..jobs import read_results
from .formatting import Fields, format_ratio, format_table


def _read_runs() -> pd.DataFrame:
    """Return the peers' runs, and ours on the same splits."""
    peers, ours = read_results("peers"), read_results("standard")
    return pd.concat([peers, ours.merge(peers[["table", "split"]].drop_duplicates())])


def _compute_log_ratios(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the mean log(RMSE / our RMSE) of each table, with a column per model."""
    log_rmse = np.log(runs.pivot_table("rmse", ["table", "split"], "model"))
    return log_rmse.sub(log_rmse.ours, axis=0).groupby("table").mean()


def compute_fields() -> Fields:
    """Tabulate each model's RMSE and seconds, and name the peers that beat ours."""
    runs = _read_runs()
    rmse = runs.pivot_table("rmse", "model", "table")
    seconds = read_results("fits").pivot_table("seconds", "model", "table")
    log_ratios = _compute_log_ratios(runs)
    rows = {
        model: rmse.loc[model].map("{:#.3g}".format).to_dict()
        | {"Ratio to ours": "" if model == "ours" else format_ratio(log_ratios[model])}
        | {"Seconds": f"{seconds.loc[model].mean():.1f}"}
        for model in log_ratios.mean().sort_values().index
    }
    better_peers = [
        f"{best} on {table}" for table, best in rmse.idxmin().items() if best != "ours"
    ]
    return {
        "peers": format_table(rows, "Model"),
        "better_peers": ", ".join(better_peers) or "no peer on any table",
        "realmlp_time": f"{seconds.concrete['RealMLP'] / seconds.concrete['ours']:.1f}",
    }


def save_figure(path: Path) -> None:
    """Plot each model's relative RMSE against its mean fit time."""
    relative_rmse = np.exp(_compute_log_ratios(_read_runs()).mean())
    plots.use_style()
    figure, ax = plt.subplots()
    for model, seconds in read_results("fits").groupby("model").seconds.mean().items():
        marker = "C1D" if model == "ours" else "C0o"
        ax.plot(seconds, relative_rmse[model], marker, ms=8)
        ax.text(1.1 * seconds, relative_rmse[model], model, va="center")
    ax.set(xlabel="mean seconds to fit", ylabel="ratio of RMSE to ours", xscale="log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(x=0.18)
    figure.savefig(path)
    plt.close(figure)
