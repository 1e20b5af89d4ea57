"""Query rules against random sampling."""

import numpy as np
import pandas as pd

from ..jobs import read_results
from ..queries import MAX_LABEL_COUNT, PEERS
from .formatting import Fields, format_ratio, format_table


def compute_fields() -> Fields:
    """Tabulate each rule's error."""
    levels = ["rule", "problem", "seed"]
    runs = read_results("queries").set_index(levels).sort_index()
    log_curves = _interpolate_log_curves(runs.curve)
    mean_logs = log_curves.loc[:, 40:100].mean(axis=1)
    paired_random = mean_logs["random"].reindex(runs.index.droplevel("rule"))
    log_ratios = mean_logs - paired_random.to_numpy()
    return _summarize_rules(log_ratios, runs.noise_share)


def _interpolate_log_curves(curves: pd.Series) -> pd.DataFrame:
    """Return log test MSE with a column per label count; NaN after a curve's end."""
    label_counts, rows = np.arange(20, MAX_LABEL_COUNT + 1), []
    for curve in curves:
        counts, mse = np.array(curve, dtype=float).T
        rows.append(np.interp(label_counts, counts, np.log(mse), right=np.nan))
    return pd.DataFrame(rows, curves.index, label_counts)


def _summarize_rules(log_ratios: pd.Series, noise_shares: pd.Series) -> Fields:
    """Tabulate all rules, with intervals over problems."""
    rows, peer_wins = {}, []
    for rule in ("ours", *PEERS):
        means = log_ratios.loc[rule].groupby("problem").mean()
        rows[rule] = {"Ratio to random": format_ratio(means)}
        if rule != "ours":
            differences = (log_ratios.loc["ours"] - log_ratios.loc[rule]).dropna()
            by_problem = differences.groupby("problem").mean()
            rows[rule]["Ratio of ours to it"] = format_ratio(by_problem)
            problems = ", ".join(by_problem.index[by_problem > 0]) or "none"
            peer_wins.append(f"- {rule}: {problems}")
        rows[rule]["Picks in the noise"] = f"{noise_shares[rule].mean():.0%}"
    ours = np.exp(log_ratios.loc["ours"].groupby("problem").mean()).sort_values()
    return {
        "rules": format_table(rows, "Rule"),
        "query_ratio": rows["ours"]["Ratio to random"],
        "query_errors": ", ".join(
            f"{name} {ratio:.2f}" for name, ratio in ours.items()
        ),
        "peer_wins": "\n".join(peer_wins),
    }
