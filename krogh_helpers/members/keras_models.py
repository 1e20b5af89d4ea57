"""Any Keras model as a base learner."""

import copy
import math
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._runtime import check_not_forked
from .._validation import Array, check_integer
from ..networks.blocks import pad_axis
from ..tables.encoder import Matrix, Rows
from . import base

if TYPE_CHECKING:
    from ..networks.backend import keras

type Weights = list[np.ndarray]

_MAX_STEPS_PER_CALL = 500  # of the compiled loop, which an interrupt waits for
_BUILD_LOCK = threading.Lock()
_CODE_PARAMETERS = {"build", "callbacks"}


class KerasMembers(base.BaseLearner, BaseEstimator):
    """Your own Keras model, trained once for each hold-out. Pass it in `estimators`.

    The model gets standardized features and targets. If `build` compiles it, that
    optimizer and loss are used; otherwise Adam and the mean squared error. Every member
    starts from its own initial weights, seeded by the ensemble's `random_state`.

    Training runs in one loop compiled with XLA. It goes through the slower `model.fit`
    if there are `callbacks` or a `validation_split`, if the model is compiled with
    ``jit_compile=False`` or ``run_eagerly=True``, or if XLA cannot compile it.

    Parameters
    ----------
    build
        Takes the numbers of inputs and of outputs, and returns a new `keras.Model`.
        If it compiles the model, each call must create a new optimizer.
    epochs
        Passes over each member's training rows, which are reshuffled for each.
    batch_size
        Rows per step. In the compiled loop every batch is full, and may span two epochs.
    callbacks
        Keras callbacks, such as `EarlyStopping`. Each member gets its own copies.
    validation_split
        The share of each member's training rows, drawn at random, that gives the
        callbacks their ``val_loss``. Its hold-out is never used for that.

    Examples
    --------
    >>> import keras
    >>> import krogh_helpers as kh
    >>> def build(inputs, outputs):
    ...     layers = [keras.layers.Dense(32, "tanh"), keras.layers.Dense(outputs)]
    ...     return keras.Sequential([keras.Input((inputs,)), *layers])
    >>> X = np.random.default_rng(0).normal(size=(80, 2))
    >>> model = kh.EnsembleRegressor(estimators=[kh.KerasMembers(build, epochs=200)])
    >>> model.fit(X, X[:, 0] - X[:, 1]).score(X, X[:, 0] - X[:, 1]) > 0.95
    True
    """

    def __init__(
        self,
        build: Callable[[int, int], Any],
        epochs: int = 200,
        batch_size: int = 32,
        *,
        callbacks: Sequence[Any] | None = None,
        validation_split: float = 0.0,
    ) -> None:
        self.build = build
        self.epochs = epochs
        self.batch_size = batch_size
        self.callbacks = callbacks
        self.validation_split = validation_split

    def fit(
        self,
        rows: Rows,
        y: Array,
        held_out: base.Masks,
        rng: np.random.Generator,
        progress: base.Progress = base.ignore_progress,
    ) -> FittedModels:
        """Train a member for each hold-out. `EnsembleRegressor` calls this."""
        from ..networks.backend import use_cpu

        self._check_parameters()
        check_not_forked()
        mean, std, targets = base.standardize_targets(y, held_out)
        x, shape = rows.compress_features(), (rows.features.shape[1], y.shape[1])
        batch_size = min(self.batch_size, int((~held_out).sum(axis=1).min()))
        seed, weights = int(rng.integers(2**31)), []
        with use_cpu():
            # One model is traced once, and takes each member's initial state in turn.
            model = _build_model(self.build, *shape, seed)
            if self.callbacks or self.validation_split:
                model.jit_compile = False
            run_steps = _compile_training_loop(model)
            for mask, member_y in zip(held_out, targets.astype("f4"), strict=True):
                initial = _build_model(self.build, *shape, int(rng.integers(2**31)))
                _copy_initial_state(initial, model)
                indices = np.flatnonzero(~mask)
                if model.jit_compile:
                    batches = _generate_batches(indices, batch_size, self.epochs, rng)
                    run_steps(x, member_y, batches)
                if not model.jit_compile:  # also after XLA has failed in run_steps
                    self._run_keras_fit(model, x[indices], member_y[indices], rng)
                weights.append(_get_values(_list_state(model)))
                progress(1 / len(held_out))
            if exported := _export_graph(model, shape[0], weights):
                return FittedModels(mean, std, *exported)
        builder = cloudpickle.dumps((self.build, *shape, seed))
        return FittedModels(mean, std, b"", [], "", weights, builder)

    def _check_parameters(self) -> None:
        from ..networks.backend import keras

        check_integer("epochs", self.epochs, 1)
        check_integer("batch_size", self.batch_size, 1)
        if not 0 <= (share := self.validation_split) < 1:
            raise ValueError(f"validation_split must be in [0, 1); got {share}")
        if isinstance(self.build, keras.Model) or not callable(self.build):
            raise TypeError(
                "build must be a function of (inputs, outputs) that returns a new "
                f"keras.Model; got {self.build!r}"
            )
        if not isinstance(self.callbacks, list | tuple | None):
            raise TypeError(f"callbacks must be a list; got {self.callbacks!r}")

    def _run_keras_fit(
        self, model: keras.Model, x: Matrix, y: Matrix, rng: np.random.Generator
    ) -> None:
        from ..networks.backend import tf

        count = int(len(x) * (1 - self.validation_split))
        if not count:
            raise ValueError(
                f"validation_split={self.validation_split} leaves none of {len(x)} rows"
            )
        training, validation = np.split(rng.permutation(len(x)), [count])
        # Given arrays, `model.fit` would repeat one row order in every epoch.
        dataset = tf.data.Dataset.from_tensor_slices((x[training], y[training]))
        model.fit(
            dataset.shuffle(count, int(rng.integers(2**31))).batch(self.batch_size),
            epochs=self.epochs,
            callbacks=copy.deepcopy(list(self.callbacks or ())),
            validation_data=(x[validation], y[validation]) if len(validation) else None,
            validation_batch_size=self.batch_size,
            shuffle=False,
            verbose=0,
        )

    def __getstate__(self) -> dict[str, Any]:
        # pickle cannot store a lambda, or a function or class from a notebook.
        code = {name: cloudpickle.dumps(vars(self)[name]) for name in _CODE_PARAMETERS}
        return vars(self) | code

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.callbacks, self.validation_split = None, 0.0  # absent before format 3
        self.__dict__.update(state)
        for name in state.keys() & _CODE_PARAMETERS:
            try:
                value = cloudpickle.loads(state[name])
            except Exception as error:  # predictions do not need it; a refit says why
                value = f"stored code that could not be loaded here ({error})"
            setattr(self, name, value)


@dataclass(frozen=True)
class FittedModels(base.StandardizedLearner):
    """Each member's weights, and one TensorFlow graph that needs none of the user's code.

    `inputs` names the graph's tensors for the features and then for the weights. A model
    that has no such graph has a `builder`: the pickled arguments of `_build_model`.
    """

    graph: bytes
    inputs: list[str]
    output: str
    weights: list[Weights]
    builder: bytes | None = None

    def predict_standardized(self, rows: Rows) -> Array:
        from ..networks.backend import use_cpu

        check_not_forked()
        x = rows.compress_features()
        with use_cpu():
            return np.array([self._forward(x, *w) for w in self.weights], dtype=float)

    @cached_property
    def _forward(self) -> Callable[..., np.ndarray]:
        """The function from features and one member's weights to its outputs."""
        from ..networks.backend import tf

        if self.builder:
            return partial(_call_model, _build_model(*cloudpickle.loads(self.builder)))
        # A graph of its own keeps the names of its functions, such as the body of a
        # recurrent layer's loop, apart from those that this process has traced.
        with tf.Graph().as_default() as graph:
            definition = tf.compat.v1.GraphDef.FromString(self.graph)
            tf.graph_util.import_graph_def(definition, name="")
        config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
        session = tf.compat.v1.Session(graph=graph, config=config)
        return session.make_callable(self.output, self.inputs)


def _build_model(
    build: Callable[[int, int], Any], input_count: int, output_count: int, seed: int
) -> keras.Model:
    """Return a built and compiled model whose `jit_compile` says whether to try XLA."""
    from ..networks.backend import keras

    with _configure_keras(seed):
        model = build(input_count, output_count)
        if not isinstance(model, keras.Model):
            raise TypeError(f"build must return a keras.Model; got {model!r}")
        shape = getattr(model(np.zeros((2, input_count), np.float32)), "shape", None)
        if not model.compiled:
            model.compile("adam", "mean_squared_error")
    if shape != (2, output_count):
        raise ValueError(
            f"the model from build must map (rows, {input_count}) to "
            f"(rows, {output_count}); for 2 rows it gave the shape {shape}"
        )
    if model.optimizer is None:
        raise ValueError(
            "build must compile the model with an optimizer, or not at all"
        )
    # All layers now exist.
    model.jit_compile = model.jit_compile and _supports_xla(model)
    return model


@contextmanager
def _configure_keras(seed: int) -> Iterator[None]:
    """Seed new layers, which draw from `random`, and let jit_compile="auto" mean XLA.

    On a CPU, Keras would store "auto" as False, just like an explicit False.
    """
    from ..networks.backend import keras

    name = "_resolve_auto_jit_compile"
    with _BUILD_LOCK, patch.object(keras.Model, name, _supports_xla):
        state = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)


def _supports_xla(model: keras.Model) -> bool:
    return all(layer.supports_jit for layer in model._flatten_layers())


def _list_state(model: keras.Model) -> list[keras.Variable]:
    return [*model.trainable_variables, *model.non_trainable_variables]


def _get_values(variables: list[keras.Variable]) -> Weights:
    return [variable.numpy() for variable in variables]


def _copy_initial_state(source: keras.Model, model: keras.Model) -> None:
    """Copy the weights, and the optimizer's state, which may be derived from them."""
    if source.optimizer is model.optimizer:
        raise ValueError(
            "build must return a new model each time, with a new optimizer"
        )
    source.optimizer.build(source.trainable_variables)
    for destination, origin in ((model, source), (model.optimizer, source.optimizer)):
        for variable, value in zip(
            destination.variables, origin.variables, strict=True
        ):
            variable.assign(value)


def _call_model(model: keras.Model, x: Any, *state: Any) -> Any:
    """Return the outputs for `x`, with `state` as the values of `_list_state`."""
    count = len(model.trainable_variables)
    return model.stateless_call(state[:count], state[count:], x, training=False)[0]


def _generate_batches(
    indices: NDArray[np.intp], batch_size: int, epochs: int, rng: np.random.Generator
) -> Iterator[NDArray[np.intp]]:
    """Yield (steps, batch_size) arrays of `indices`, for as many steps as `model.fit`."""
    step_count, queue = epochs * math.ceil(len(indices) / batch_size), indices[:0]
    for first_step in range(0, step_count, _MAX_STEPS_PER_CALL):
        row_count = min(_MAX_STEPS_PER_CALL, step_count - first_step) * batch_size
        epoch_count = math.ceil((row_count - len(queue)) / len(indices))
        shuffled = rng.permuted(np.tile(indices, (epoch_count, 1)), axis=1)
        batches, queue = np.split(np.append(queue, shuffled), [row_count])
        yield batches.reshape(-1, batch_size)


def _compile_training_loop(model: keras.Model) -> Callable[..., None]:
    """Return a function that runs `model.train_step` on all batches, under XLA.

    If XLA cannot compile the step, the function sets `model.jit_compile` to False.
    """
    from ..networks.backend import tf

    model.optimizer.build(model.trainable_variables)

    @tf.function(jit_compile=True)
    def run_loop(x: Any, y: Any, batches: Any, step_count: Any) -> Any:
        def run_step(i: Any) -> list[Any]:
            model.train_step((tf.gather(x, batches[i]), tf.gather(y, batches[i])))
            return [i + 1]

        return tf.while_loop(lambda i: i < step_count, run_step, [0])

    def run_steps(x: Matrix, y: Matrix, chunks: Iterator[NDArray[np.intp]]) -> None:
        try:
            for batches in chunks:
                padded = pad_axis(batches, _MAX_STEPS_PER_CALL)
                run_loop(x, y, padded, tf.constant(len(batches)))
        except tf.errors.OpError:
            model.jit_compile = False
        else:
            model.optimizer.finalize_variable_values(model.trainable_variables)

    return run_steps


def _export_graph(
    model: keras.Model, input_count: int, weights: list[Weights]
) -> tuple[bytes, list[str], str, list[Weights]] | None:
    """Return the fields of `FittedModels`; None if the model needs Python to run."""
    from ..networks.backend import tf

    if model.run_eagerly:
        return None
    specs = [tf.TensorSpec(weight.shape, weight.dtype) for weight in weights[0]]
    function = tf.function(lambda *arguments: _call_model(model, *arguments))
    traced = function.get_concrete_function(tf.TensorSpec((None, input_count)), *specs)
    graph = traced.graph.as_graph_def().SerializeToString()
    has_lookup_table = any(t.dtype == tf.resource for t in traced.captured_inputs)
    if b"PyFunc" in graph or has_lookup_table:
        return None
    constants = _get_values(traced.captured_inputs)
    return (
        graph,
        [tensor.name for tensor in traced.inputs],
        traced.outputs[0].name,
        [[*member_weights, *constants] for member_weights in weights],
    )
