"""Searches of pools and of continuous ranges, beside BayBE."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from krogh_helpers import mean_interval, ratio_interval

from ..functions import REPORTED
from ..jobs import read_results
from ..search import UNSEEN
from .formatting import Fields, format_table

_RULES = ["random", "BayBE", "ours"]


def compute_fields() -> Fields:
    """Tabulate the studies of `benchmarks.search` and `benchmarks.continuous`."""
    failures = read_results("failures")
    failure_cost = ratio_interval(failures.regret, failures["regret without"])
    return (
        _summarize_pools()
        | _summarize_ranges()
        | _summarize_picks()
        | {"failure_cost": f"{failure_cost:.2f}", "failure_run_count": len(failures)}
    )


def _compare_with_baybe(runs: pd.DataFrame) -> dict[str, Any]:
    """Each rule's mean, from a column for each, and our paired difference."""
    means = {rule: f"{runs[rule].mean():.3f}" for rule in _RULES}
    return means | {"ours minus BayBE": mean_interval(runs.ours - runs.BayBE)}


def _summarize_pools() -> Fields:
    """Searches of pools beside BayBE, and the error estimate along them."""
    runs = read_results("search")
    regret, to_top, volume = (
        runs.pivot_table(measure, ["name", "seed"], "rule")
        for measure in ("regret", "to_top", "hypervolume")
    )
    is_unseen = regret.index.isin(UNSEEN, "name")
    tuned, unseen = regret[~is_unseen], regret[is_unseen]
    rows: dict[str, Any] = {}
    for pools, mark, total in ((tuned, "", "all above"), (unseen, " †", "all with †")):
        rows |= {
            name + mark: _compare_with_baybe(own) for name, own in pools.groupby("name")
        }
        rows[f"**{total}**"] = _compare_with_baybe(pools)
    estimated = runs[runs.errors.map(bool, "ignore").eq(True)]
    by_pool = (
        estimated.groupby("name").errors.sum().map(lambda r: gmean(np.array(r)[:, 0]))
    )
    ratios, held, covered = np.array(estimated.errors.sum()).T
    return {
        "search": format_table(rows, "Regret"),
        "tuned_regret": f"{ratio_interval(tuned.ours, tuned.BayBE):.2f}",
        "unseen_regret": f"{ratio_interval(unseen.ours, unseen.BayBE):.2f}",
        "search_estimate_span": f"{by_pool.min():.2f} to {by_pool.max():.2f}",
        "search_estimate": f"{np.exp(np.log(ratios).mean()):.2f}",
        "search_range_holds": f"{held.mean():.0%}",
        "search_coverage": f"{covered.mean():.0%}",
        "to_top": "{ours:.1f} of our picks, {BayBE:.1f} of BayBE's and {random:.1f} "
        "random ones".format(**to_top.mean()),
        "hypervolume": "{ours} for ours, {BayBE} for BayBE's Pareto objective and "
        "{random} for random picks; ours minus BayBE's is {ours minus BayBE}".format(
            **_compare_with_baybe(volume)
        ),
    }


def _read_picks(study_name: str) -> pd.DataFrame:
    """Return a row for each of our picks, with its round and what came of it."""
    records = [
        (round_index, *pick)
        for rounds in read_results(study_name).query("rule == 'ours'").picks
        for round_index, batch in enumerate(rounds)
        for pick in batch
    ]
    return pd.DataFrame(records, columns=["round", "chance", "improved", "covered"])


def _summarize_picks() -> Fields:
    """Whether the picks' intervals and stated chances come true."""
    fields: Fields = {}
    rows: dict[str, dict[str, str]] = {}
    for space, study_name in (("pools", "search"), ("ranges", "continuous")):
        picks = _read_picks(study_name)
        first = picks[picks["round"] == 0]
        fields[f"{space}_coverage"] = f"{picks.covered.mean():.0%}"
        fields[f"{space}_first_coverage"] = f"{first.covered.mean():.0%}"
        bands = pd.cut(picks.chance, [0, 0.05, 0.2, 0.5, 1], include_lowest=True)
        for band, group in picks.groupby(bands, observed=True):
            row = rows.setdefault(f"{max(band.left, 0):.0%} to {band.right:.0%}", {})
            row[f"On {space}: stated"] = f"{group.chance.mean():.0%}"
            row[f"On {space}: improved"] = (
                f"{group.improved.mean():.0%} of {len(group)}"
            )
    return fields | {"chances": format_table(rows, "Chance")}


def _summarize_ranges() -> Fields:
    """Searches of ranges beside BayBE."""
    runs = read_results("continuous")
    runs["regret"] = runs.regrets.map(np.mean)
    regret = runs.pivot_table("regret", ["name", "noise", "seed"], "rule")
    rows = {}
    for name, problem in REPORTED.items():
        constraint = f", sum {problem.operator} {problem.total:g}" * bool(
            problem.operator
        )
        label = f"{name}, {problem.input_count} inputs{constraint}"
        rows[label] = _compare_with_baybe(regret.loc[name])
    for noise, own in regret.groupby("noise"):
        rows[f"**all {'with' if noise else 'without'} noise**"] = _compare_with_baybe(
            own
        )
    rows["**all**"] = _compare_with_baybe(regret)
    return {
        "continuous": format_table(rows, "Regret"),
        "range_regret": f"{ratio_interval(regret.ours, regret.BayBE):.2f}",
        "range_seed_count": runs.seed.nunique(),
        "range_run_count": len(regret),
    }
