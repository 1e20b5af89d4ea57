"""The stored study of hold-outs, over training, examples and label noise.

Its settings were fixed on seed 1000. This stores it anew, in about eight CPU minutes:

    python -m tests.book.exact python -m benchmarks.holdout_study
"""

from dataclasses import replace

import pandas as pd

from krogh_helpers.paper import ADAM, BACKPROP, compare_holdouts, summarize_holdouts
from krogh_helpers.paper.conjecture import STORED, STUDY_INDEX

# Each recipe with the other's output unit, to separate that unit from the optimizer.
_ADAM_TANH = replace(ADAM, steps=8000, architecture=BACKPROP.architecture)
_BACKPROP_LINEAR = replace(BACKPROP, architecture=ADAM.architecture)

#: (training, examples): the recipe, the number of runs and the label noises.
DESIGN = {
    ("Adam", 40): (replace(ADAM, steps=8000), 48, (0.0, 0.25, 0.5)),
    ("Adam", 200): (ADAM, 16, (0.0, 0.5)),
    ("1994-style", 40): (BACKPROP, 48, (0.0, 0.5)),
    ("1994-style", 200): (BACKPROP, 96, (0.0, 0.5)),
    ("Adam (tanh)", 40): (_ADAM_TANH, 48, (0.5,)),
    ("1994-style (linear)", 40): (_BACKPROP_LINEAR, 48, (0.5,)),
}


def compute_condition(
    training: str, examples: int, noise: float, checkpoint_count: int = 6
) -> pd.DataFrame:
    """Run one condition, to the first few of six checkpoints whose steps double."""
    recipe, runs, _ = DESIGN[training, examples]
    steps = [recipe.steps * 2**i // 32 for i in range(checkpoint_count)]
    comparison = compare_holdouts(
        replace(recipe, steps=steps[-1]),
        runs,
        examples,
        noise,
        member_counts=(2, 5, 10),
        checkpoints=steps,
        seed=(examples, 13),
    )
    return summarize_holdouts(comparison).assign(runs=runs).round(4)


def write_holdout_study() -> None:
    """Run every condition in `DESIGN`, and replace the stored file."""
    conditions = [(*key, noise) for key in DESIGN for noise in DESIGN[key][2]]
    tables = {condition: compute_condition(*condition) for condition in conditions}
    pd.concat(tables, names=STUDY_INDEX[:3]).to_csv(STORED)


if __name__ == "__main__":
    write_holdout_study()
