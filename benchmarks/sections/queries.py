"""Query rules against random sampling."""

import numpy as np
import pandas as pd
from scipy.stats import gmean

from ..jobs import read_results
from ..queries import MAX_LABEL_COUNT, PEERS
from .formatting import Fields, format_ratio, format_table, mark_unseen


def compute_fields() -> Fields:
    """Tabulate the labels that our rule saves, and each rule's error."""
    levels = ["rule", "problem", "seed"]
    runs = read_results("queries").set_index(levels).sort_index()
    log_curves = _interpolate_log_curves(runs.curve)
    mean_logs = log_curves.loc[:, 40:100].mean(axis=1)
    paired_random = mean_logs["random"].reindex(runs.index.droplevel("rule"))
    log_ratios = mean_logs - paired_random.to_numpy()
    return _summarize_problems(log_curves, log_ratios) | _summarize_rules(
        log_ratios, runs.noise_share
    )


def _interpolate_log_curves(curves: pd.Series) -> pd.DataFrame:
    """Return log test MSE with a column per label count; NaN after a curve's end."""
    label_counts, rows = np.arange(20, MAX_LABEL_COUNT + 1), []
    for curve in curves:
        counts, mse = np.array(curve, dtype=float).T
        rows.append(np.interp(label_counts, counts, np.log(mse), right=np.nan))
    return pd.DataFrame(rows, curves.index, label_counts)


def _count_labels_needed(log_curve: pd.Series, target: float) -> float:
    """Return where `log_curve`, smoothed over 20 labels, reaches `target`; else NaN."""
    smoothed = log_curve.rolling(21, center=True, min_periods=1).mean()
    return float(smoothed.index[smoothed <= target].min())


def _compute_label_share(label_counts: np.ndarray) -> np.ndarray:
    """Return the geometric mean over axis 0, as a share of `MAX_LABEL_COUNT`."""
    return gmean(np.nan_to_num(label_counts, nan=MAX_LABEL_COUNT)) / MAX_LABEL_COUNT


def _format_share_interval(log_curves: pd.DataFrame, targets: pd.Series) -> str:
    """Format a 95% bootstrap interval of the label share, resampling seeds."""
    rng, label_counts = np.random.default_rng(0), []
    for problem, group in log_curves.dropna(axis=1).groupby("problem"):
        curves, target = group.droplevel("problem"), targets.loc[problem]
        label_counts.append(
            [
                _count_labels_needed(curves.loc[seeds].mean(), target[seeds].mean())
                for seeds in rng.choice(curves.index, (200, len(curves)))
            ]
        )
    shares = _compute_label_share(np.array(label_counts))
    return "{:.0%} to {:.0%}".format(*np.quantile(shares, [0.025, 0.975]))


def _summarize_problems(log_curves: pd.DataFrame, log_ratios: pd.Series) -> Fields:
    """Tabulate our rule by problem. `log_ratios` is log(MSE / random sampling's)."""
    targets, curves = log_curves.loc["random"][MAX_LABEL_COUNT], log_curves.loc["ours"]
    rows, label_counts = {}, []
    for problem, group in curves.groupby("problem"):
        count = _count_labels_needed(group.mean().dropna(), targets[problem].mean())
        label_counts.append(count)
        rows[mark_unseen(problem)] = {
            "Error": format_ratio(log_ratios.loc["ours", problem]),
            "Labels": "not reached" if np.isnan(count) else f"{count:.0f}",
        }
    share = _compute_label_share(np.array(label_counts))
    return {
        "queries": format_table(rows, "Problem"),
        "label_share": f"{share:.0%} ({_format_share_interval(curves, targets)})",
    }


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
    return {
        "rules": format_table(rows, "Rule"),
        "peer_wins": "\n".join(peer_wins),
    }
