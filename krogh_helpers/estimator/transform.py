"""The target transform: the bounds of a target, and the scale on which it is learned."""

from dataclasses import astuple, dataclass, replace
from numbers import Real
from typing import Self

import numpy as np
from scipy import special

from .._validation import Array
from ..tables.columns import spans_decades
from .weights import TINY

_LOG_OFFSET_SHARE = 0.25  # tuned: of the 10% quantile
# Tuned: the ratio of residuals under which a logarithm is chosen. It magnifies any error
# at the top of the range, so it must win clearly.
_MAX_LOG_RATIO = 0.9
_MAX_GROWTH = 10  # times the largest label; an exponential has no other limit


@dataclass(frozen=True)
class TargetTransform:
    """The identity, or ``log((y − low + offset) / (high − y + offset))``.

    An infinite `high` drops the denominator. Every array has an entry for each output,
    and outputs are on the last axis of every argument.

    Attributes
    ----------
    low, high
        The bounds, which may be infinite.
    log_offset
        Zero for the identity. Otherwise it maps a bound to a finite value.
    ceiling
        The most that a member on a logarithmic scale may predict.
    """

    low: Array
    high: Array
    log_offset: Array
    ceiling: Array

    @classmethod
    def from_bounds(cls, bounds: Array) -> Self:
        """Return the identity within `bounds`, of shape (outputs, 2)."""
        low, high = bounds.T
        return cls(low, high, np.zeros(len(low)), high)

    def to_logarithmic(self, y: Array, always: bool = False) -> Self:
        """Return this with a logarithm for each output whose labels span decades."""
        log_offset = np.zeros(len(self.low))
        for output in np.flatnonzero(np.isfinite(self.low)):
            excess = y[:, output] - self.low[output]
            if excess.any() and (always or spans_decades(excess)):
                small = np.quantile(excess[excess > 0], 0.1)
                log_offset[output] = _LOG_OFFSET_SHARE * small
        growth = (_MAX_GROWTH - 1) * (y.max(axis=0) - self.low)
        return replace(self, log_offset=log_offset, ceiling=y.max(axis=0) + growth)

    def select_output(self, output: int) -> Self:
        """Return the transform of one output alone."""
        return type(self)(*(values[[output]] for values in astuple(self)))

    def transform(self, y: Array) -> Array:
        """Map from the targets' units to the learned scale."""
        result = np.array(y, dtype=float)
        for output in np.flatnonzero(self.log_offset).tolist():
            above, below = self._compute_margins(y, output)
            is_logit = np.isfinite(self.high[output])
            result[..., output] = np.log(above / below if is_logit else above)
        return result

    def compute_slope(self, y: Array) -> Array:
        """Return the derivative of `transform`."""
        result = np.ones_like(y)
        for output in np.flatnonzero(self.log_offset).tolist():
            above, below = self._compute_margins(y, output)
            result[..., output] = 1 / above + 1 / below
        return result

    def invert_transform(self, values: Array) -> Array:
        """Map back to the targets' units, and clip to the bounds."""
        result = values.copy() if self.log_offset.any() else values
        for output in np.flatnonzero(self.log_offset).tolist():
            low, high = self.low[output], self.high[output]
            offset, logs = self.log_offset[output], values[..., output]
            if np.isfinite(high):
                above = (high - low + 2 * offset) * special.expit(logs)
            else:
                max_log = np.log(self.ceiling[output] - low + offset)
                above = np.exp(np.minimum(logs, max_log))
            result[..., output] = low - offset + above
        return self.clip_to_bounds(result)

    def clip_to_bounds(self, y: Array) -> Array:
        """Return the nearest possible values."""
        return y.clip(self.low, self.high)

    def _compute_margins(self, y: Array, output: int) -> tuple[Array, Array]:
        low, high, offset = self.low[output], self.high[output], self.log_offset[output]
        values = y[..., output].clip(low, high)
        return values - low + offset, high - values + offset


def list_transforms(
    scale: str, bounds: Array, y: Array, may_choose: bool
) -> list[TargetTransform]:
    """Return the one transform to use, or the linear and then the logarithmic one."""
    linear = TargetTransform.from_bounds(bounds)
    logarithmic = linear.to_logarithmic(y, always=scale == "log")
    if scale == "log":
        if not np.isfinite(linear.low).all():
            raise ValueError(
                "a logarithmic scale needs a lower bound, and a target with negative "
                "values has none; declare its bounds"
            )
        return [logarithmic]
    is_undecided = scale == "auto" and may_choose and logarithmic.log_offset.any()
    return [linear, logarithmic] if is_undecided else [linear]


def is_logarithm_better(
    transform: TargetTransform, linear_residuals: Array, log_residuals: Array
) -> bool:
    """Compare out-of-fold residuals of shape (rows, outputs), in the targets' units.

    Over decades the RMSE rests on one or two rows, so the mean and the median absolute
    residual count as well.
    """

    def compute_log_sizes(residuals: Array) -> Array:
        sizes = np.abs(residuals)
        rmse = np.sqrt(np.square(sizes).mean(axis=0))
        return np.log(np.array([rmse, sizes.mean(0), np.median(sizes, 0)]) + TINY)

    ratios = compute_log_sizes(log_residuals) - compute_log_sizes(linear_residuals)
    return bool(ratios[:, transform.log_offset > 0].mean() < np.log(_MAX_LOG_RATIO))


def resolve_bounds(declared: object, y: Array, scale: str) -> Array:
    """Return the `declared` bounds or else the inferred ones, of shape (outputs, 2)."""
    if declared is None:
        return np.array([_infer_bounds(labels, scale) for labels in y.T])
    bounds = _parse_bounds(declared, y.shape[1])
    is_outside = (y < bounds[:, 0]) | (y > bounds[:, 1])
    if is_outside.any():
        raise ValueError(
            f"the measurement {y[is_outside][0]:g} lies outside the bounds "
            f"{declared!r}; correct it, or widen them"
        )
    return bounds


def _infer_bounds(labels: Array, scale: str) -> tuple[float, float]:
    """Return a bound where labels saturate, and 0 where a logarithm is in question."""
    is_logarithmic = scale == "log" or spans_decades(labels)
    has_floor = labels.min() >= 0 and (np.sum(labels == 0) > 1 or is_logarithmic)
    has_ceiling = labels.max() <= 100 and np.sum(labels == 100) > 1
    return 0.0 if has_floor else -np.inf, 100.0 if has_ceiling else np.inf


def _parse_bounds(declared: object, output_count: int) -> Array:
    pairs = np.array(declared, dtype=object)
    is_valid = pairs.shape in ((2,), (output_count, 2)) and all(
        end is None or isinstance(end, Real) for end in pairs.flat
    )
    if is_valid:
        is_open = np.equal(pairs, np.array(None))
        bounds = np.where(is_open, [-np.inf, np.inf], pairs).astype(float)
        if (bounds[..., 0] < bounds[..., 1]).all():
            return np.broadcast_to(bounds, (output_count, 2)).copy()
    raise ValueError(
        "bounds must be a low and a higher value, either of which may be None, or one "
        f"such pair for each output; got {declared!r}"
    )
