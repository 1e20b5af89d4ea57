"""The one training loop and the forward pass, compiled with XLA.

Both are pure functions: weights go in as arguments and come out as results. All
fits of one shape therefore share a compilation, in any thread, and no fit can
change another's weights.
"""

import threading
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

from .._runtime import check_not_forked, defer_interrupts
from .backend import keras, tf, use_cpu
from .layers import MEMBERS_FIRST, MEMBERS_LAST, StackedNetwork
from .optimizers import create_optimizer
from .recipe import Architecture

_TRACING_LOCK = threading.RLock()


def _cache_with_lock(build: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate `build` with an LRU cache and a lock, since tracing is not thread-safe."""

    @lru_cache(maxsize=32)
    @wraps(build)
    def build_cached(*key: Any) -> Any:
        check_not_forked()
        # Tracing imports modules and sets global state, so it must not be interrupted.
        with defer_interrupts(), use_cpu():
            return build(*key)

    @wraps(build_cached)
    def build_locked(*key: Any) -> Any:
        with _TRACING_LOCK:
            return build_cached(*key)

    return build_locked


def _compile_function(function: Callable[..., Any], *specs: Any) -> Any:
    compiled = tf.function(function, jit_compile=True, autograph=False)
    return compiled.get_concrete_function(*specs)


def _get_specs(variables: list[Any]) -> list[Any]:
    return [tf.TensorSpec(variable.shape, variable.dtype) for variable in variables]


@_cache_with_lock
def build_network(
    architecture: Architecture, member_count: int, input_count: int, output_count: int
) -> StackedNetwork:
    """Return a Keras model of this shape. It is only called with external weights."""
    return StackedNetwork(architecture, member_count, input_count, output_count)


@_cache_with_lock
def compile_forward_pass(model: StackedNetwork, x_shape: tuple[int, ...]) -> Any:
    """Return a function from (packed weights, x) to (members, rows, outputs)."""
    shapes = [weight.shape for weight in model.weights]
    sizes = [shape[1] * shape[2] for shape in shapes]

    def run_forward_pass(packed: Any, x: Any) -> Any:
        weights = list(
            map(tf.reshape, tf.split(packed, sizes, axis=1), shapes, strict=True)
        )
        output, _ = model.stateless_call(weights, [], tf.transpose(x, (0, 2, 1)))
        return tf.transpose(output, (0, 2, 1))

    return _compile_function(
        run_forward_pass,
        tf.TensorSpec((shapes[0][0], sum(sizes))),
        tf.TensorSpec(x_shape),
    )


def compute_loss(
    output: Any,
    y: Any,
    mask: Any,
    coupling: Any,
    group_size: int,
    reduction: str = "mean",
) -> Any:
    """Sum over members of half their mean, or sum, of (error - coupling * ambiguity).

    Consecutive sets of `group_size` members are an ensemble. On each row, the mean and
    the ambiguity run over those that train on it; with all members in them, a member
    could lower the loss without bound by diverging on the rows that it holds out.
    """
    terms = tf.square(output - y)
    if group_size > 1:
        grouped = (-1, group_size, *output.shape[1:])
        outputs = tf.reshape(output, grouped)
        grouped_mask = tf.reshape(mask, (-1, group_size, *mask.shape[1:]))
        count = tf.maximum(tf.reduce_sum(grouped_mask, 1, keepdims=True), 1.0)
        mean = tf.reduce_sum(grouped_mask * outputs, 1, keepdims=True) / count
        terms -= coupling * tf.reshape(tf.square(outputs - mean), output.shape)
    if reduction == "sum":
        return 0.5 * tf.reduce_sum(terms * mask)
    row_counts = tf.maximum(tf.reduce_sum(mask, axis=2, keepdims=True), 1.0)
    return 0.5 * tf.reduce_sum(terms * (mask / row_counts))


@_cache_with_lock
def compile_training_loop(
    model: StackedNetwork,
    optimizer_name: str,
    momentum: float | None,
    reduction: str,
    group_size: int,
    table_shapes: tuple[tuple[int, ...], ...],
    batches_shape: tuple[int, int],
    is_full_batch: bool,
) -> tuple[Any, list[Any]]:
    """Return a function that trains for up to `batches_shape[0]` steps, and the
    optimizer's initial state.

    The tables are inputs, targets and mask, each of shape (rows, members, columns).
    `is_full_batch` states that all batches hold the same rows.
    """
    optimizer = create_optimizer(optimizer_name, momentum, model.get_inner_kernels())
    optimizer.build(model.weights)
    variables = [*model.weights, *optimizer.variables]
    batch_size = batches_shape[1]
    # XLA rounds a reused batch of up to 32 rows differently from a gathered one. The
    # stored survey gathers them, and takes too long to recompute.
    is_batch_reused = is_full_batch and batch_size > 32
    # With one row per step, the member axis is the one to vectorise over.
    is_members_last = batch_size == 1 and model.is_dense()

    def transpose_state(state: list[Any], axes: tuple[int, int, int]) -> list[Any]:
        if not is_members_last:
            return state
        return [tf.transpose(v, axes) if v.shape.rank else v for v in state]

    def run_steps(
        state: list[Any],
        tables: list[Any],
        batches: Any,
        rates: Any,
        step_count: Any,
        weight_decay: Any,
        coupling: Any,
    ) -> Any:
        def gather_batch(i: Any) -> list[Any]:
            return [tf.transpose(tf.gather(t, batches[i]), (1, 2, 0)) for t in tables]

        full_batch = gather_batch(0) if is_batch_reused else None

        def run_step(i: Any, state: list[Any]) -> tuple[Any, list[Any]]:
            x, y, mask = full_batch or gather_batch(i)
            state = transpose_state(state, MEMBERS_FIRST)
            weights = state[: len(model.weights)]
            with tf.GradientTape() as tape:
                tape.watch(weights)
                if is_members_last:
                    output = model.call_on_one_row(weights, x)
                else:
                    output, _ = model.stateless_call(weights, [], x)
                loss = compute_loss(output, y, mask, coupling, group_size, reduction)
            gradients = tape.gradient(loss, weights)
            rate = rates[i]
            with keras.StatelessScope(zip(variables, state, strict=True)) as scope:
                for gradient, weight in zip(gradients, model.weights, strict=True):
                    if weight.name not in ("bias", "phase"):
                        weight.assign(weight * (1 - rate * weight_decay))
                    optimizer.update_step(gradient, weight, rate)
                optimizer.iterations.assign(optimizer.iterations + 1)
            state = [scope.get_current_value(variable) for variable in variables]
            return i + 1, transpose_state(state, MEMBERS_LAST)

        state = transpose_state(state, MEMBERS_LAST)
        _, state = tf.while_loop(lambda i, _: i < step_count, run_step, (0, state))
        return transpose_state(state, MEMBERS_FIRST)

    compiled = _compile_function(
        run_steps,
        _get_specs(variables),
        [tf.TensorSpec(shape) for shape in table_shapes],
        tf.TensorSpec(batches_shape, tf.int32),
        tf.TensorSpec(batches_shape[:1]),
        tf.TensorSpec((), tf.int32),
        tf.TensorSpec(()),
        tf.TensorSpec(()),
    )
    return compiled, [tf.constant(variable.numpy()) for variable in optimizer.variables]
