"""The ratio of our RMSE to the peers', with few labels."""

import numpy as np

from .. import accuracy, problems
from ..jobs import read_results
from .formatting import Fields, format_ratio, format_table, mark_unseen


def compute_fields() -> Fields:
    """Tabulate geometric mean ratios by peer, and by problem and label count."""
    levels = ["problem", "label_count"]
    rmse = read_results("small").pivot_table("rmse", [*levels, "seed"], "model")
    log_ratios = np.log(rmse[accuracy.SMALL_PEERS].rdiv(rmse.ours, axis=0))
    means = log_ratios.groupby(levels).mean()
    kernel_means = np.log(rmse["our kernels"] / rmse.ours).groupby(levels[::-1]).mean()
    is_table = means.index.isin([*problems.TABLES, "diabetes"], "problem")
    by_peer = {
        peer: {
            "All problems": format_ratio(means[peer].groupby("problem").mean()),
            "Real tables": format_ratio(
                means[peer][is_table].groupby("problem").mean()
            ),
        }
        for peer in means
    }
    by_problem = {
        mark_unseen(problem): {
            f"{label_count} labels": f"{np.exp(row.max()):.2f}, {row.idxmax()}"
            for (_, label_count), row in group.iterrows()
        }
        for problem, group in means.groupby("problem")
    }
    return {
        "kernels": " and ".join(
            f"{format_ratio(kernel_means[count])} with {count} labels"
            for count in (30, 100)
        ),
        "worst_small": f"{np.exp(means.max(axis=None)):.2f}",
        "small": format_table(by_peer, "Ratio of our RMSE to that of"),
        "small_by_problem": format_table(by_problem, "Ratio to the best peer"),
        "table_process": by_peer["Gaussian process"]["Real tables"],
    }
