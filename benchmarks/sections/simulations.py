"""Surrogates of simulations: accuracy, and the error estimate along our batches."""

import numpy as np
import pandas as pd

from ..jobs import read_results
from ..simulations import REPORTED
from .formatting import Fields, format_ratio, format_table


def compute_fields() -> Fields:
    """Tabulate each function's ratios to scikit-learn's process, and to the true error."""
    levels = ["is_noisy", "name", "label_count"]
    rmse = read_results("simulations").pivot_table("rmse", [*levels, "seed"], "model")
    log_ratios = np.log(rmse.ours / rmse["Gaussian process"]).groupby(levels).mean()
    means = (
        log_ratios.groupby(levels[:2])
        .mean()
        .unstack(0)
        .set_axis(["Exact", "Noisy"], axis=1)
    )

    runs = read_results("campaigns").explode("rounds", ignore_index=True)
    rounds = runs.join(pd.DataFrame(runs.pop("rounds").tolist()))
    picked = rounds[rounds.label_count > rounds.label_count.min()]
    stated = picked.dropna(subset="mse")
    estimates = (np.log(stated.mse / stated.truth) / 2).groupby(stated.name).mean()

    by_function = means.assign(**{"Estimate ÷ truth": estimates})
    rows = {
        f"{name}, {input_count} inputs": np.exp(by_function.loc[name])
        .map("{:.2f}".format)
        .to_dict()
        for name, (_, input_count) in REPORTED.items()
    }
    rows["geometric mean"] = by_function.apply(format_ratio).to_dict()
    return {
        "simulations": format_table(rows, "Function"),
        "exact_process": rows["geometric mean"]["Exact"],
        "noisy_process": rows["geometric mean"]["Noisy"],
        "exact_range_holds": f"{stated.truth.between(stated.low, stated.high).mean():.0%}",
        "exact_winsorized": f"{(rounds.winsorized_count > 0).sum()} of {len(rounds)}",
    }
