import pickle
import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import krogh_helpers as kh
from krogh_helpers.networks.backend import keras, tf
from krogh_helpers.tables.encoder import Encoder

pytestmark = pytest.mark.slow

X, NEW_X = np.random.default_rng(0).normal(size=(2, 64, 2))
Y = 100 + 10 * (X[:, 0] - X[:, 1] ** 2)
HELD_OUT = kh.holdout_masks(64, 2, 16, 0)


def build_network(inputs, outputs, *middle, **compile_options):
    layers = [keras.layers.Dense(16, "tanh"), *middle, keras.layers.Dense(outputs)]
    model = keras.Sequential([keras.Input((inputs,)), *layers])
    if compile_options:
        model.compile(keras.optimizers.Adam(0.01), "huber", **compile_options)
    return model


def build_regularized(inputs, outputs):
    class Halve(keras.layers.Layer):  # which no other process could import
        def call(self, x):
            return x / 2

    middle = keras.layers.BatchNormalization(), keras.layers.Dropout(0.1), Halve()
    return build_network(inputs, outputs, *middle, metrics=["mae"])


def fit_ensemble(build=build_regularized, y=Y, n_members=4, **options):
    learner = kh.KerasMembers(build, **{"epochs": 400} | options)
    model = kh.EnsembleRegressor(
        estimators=[("net", learner)], n_members=n_members, random_state=0
    )
    return model.fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fit_ensemble()


@pytest.fixture(scope="module")
def rows():
    return Encoder.fit(X).encode_table(X)


def fit_members(rows, learner, y=Y):
    return learner.fit(rows, y[:, None], HELD_OUT, np.random.default_rng(0))


def test_dropout_and_normalization_are_off_in_prediction(model):
    assert model.score(X, Y) > 0.9
    assert model.predict(NEW_X[:1]) == pytest.approx(model.predict(NEW_X)[:1], abs=1e-3)
    assert np.array_equal(model.predict(NEW_X), model.predict(NEW_X))


def test_fit_is_seeded_ignores_held_out_targets_and_restores_random_state(model):
    state = random.getstate()
    changed = fit_ensemble(y=Y + 50 * model.holdout_masks_[2])
    before, after = model.predict_members(NEW_X), changed.predict_members(NEW_X)
    assert np.array_equal(before[2], after[2])
    assert np.abs(before[3] - after[3]).mean() > 1
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("epochs", "use_ema", "jit_compile"),
    [(3, False, "auto"), (600, False, "auto"), (10, True, "auto"), (10, True, False)],
)
def test_members_equal_models_trained_by_keras_fit(rows, epochs, use_ema, jit_compile):
    def build(inputs, outputs):
        initializer = keras.initializers.GlorotUniform(1)
        layers = [
            keras.layers.Dense(
                4, kernel_initializer=initializer, kernel_regularizer="l2"
            ),
            keras.layers.BatchNormalization(),
            keras.layers.Dense(outputs, kernel_initializer=initializer),
        ]
        model = keras.Sequential([keras.Input((inputs,)), *layers])
        optimizer = keras.optimizers.SGD(0.001, momentum=0.5, use_ema=use_ema)
        model.compile(optimizer, "log_cosh", jit_compile=jit_compile)
        return model

    members = fit_members(rows, kh.KerasMembers(build, epochs, 48))
    x, y = rows.compress_features()[~HELD_OUT[1]], Y[~HELD_OUT[1], None]
    batches = tf.data.Dataset.from_tensors((x, (y - y.mean()) / y.std())).repeat(epochs)
    reference = build(2, 1)
    reference.fit(batches, shuffle=False, verbose=0)
    expected = y.mean() + y.std() * reference(rows.compress_features()).numpy()
    assert members.predict(rows)[1] == pytest.approx(expected, abs=0.01)


def test_dropout_is_on_in_training_and_initial_weights_differ():
    """With nearly all units dropped, only the output's bias can learn."""
    dropped = fit_ensemble(
        lambda *shape: build_network(*shape, keras.layers.Dropout(0.99999)), epochs=200
    )
    assert (
        dropped.score(X, Y) < 0.3 < fit_ensemble(build_network, epochs=200).score(X, Y)
    )
    assert dropped.predict_members(NEW_X).std(axis=0).mean() > 1


@pytest.mark.parametrize(
    ("jit_compile", "supports_jit", "expected"),
    [("auto", True, {True}), (False, True, {False}), ("auto", False, {False})],
)
def test_xla_follows_jit_compile_and_nested_layers(
    rows, jit_compile, supports_jit, expected
):
    from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext

    in_xla = set()

    class Wrapper(keras.layers.Layer):
        def build(self, shape):  # after compile, since the model has no Input
            self.inner = keras.layers.Dense(1)
            self.inner.supports_jit = supports_jit

        def call(self, x, training=False):
            if training:
                in_xla.add(GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph()))
            return self.inner(x)

    def build(inputs, outputs):
        model = keras.Sequential([Wrapper()])
        model.compile("adam", "mse", jit_compile=jit_compile)
        return model

    fit_members(rows, kh.KerasMembers(build, epochs=1))
    assert in_xla == expected


class NumPyLayer(keras.layers.Layer):
    """Appends tanh(x), by an operation that neither XLA nor a stored graph can run."""

    def call(self, x):
        tanh = tf.ensure_shape(tf.numpy_function(np.tanh, [x], x.dtype), x.shape)
        return tf.concat([x, tanh], axis=1)


class EagerLayer(keras.layers.Layer):
    def call(self, x):
        return np.tanh(x.numpy())

    def compute_output_shape(self, shape):
        return shape


@pytest.mark.parametrize(
    ("layer", "is_eager"), [(NumPyLayer, False), (EagerLayer, True)]
)
def test_model_that_calls_python_trains_and_survives_pickling(rows, layer, is_eager):
    def build(inputs, outputs):
        layers = [keras.Input((inputs,)), layer(), keras.layers.Dense(outputs)]
        model = keras.Sequential(layers)
        model.compile(keras.optimizers.SGD(0.2), "mse", run_eagerly=is_eager)
        return model

    members = fit_members(rows, kh.KerasMembers(build, epochs=5), X[:, 0])
    predictions = members.predict(rows)
    assert np.mean((predictions[..., 0] - X[:, 0]) ** 2) < 0.2
    stored = pickle.loads(pickle.dumps(members.to_state()))
    assert np.array_equal(type(members).from_state(stored).predict(rows), predictions)


def test_early_stopping_ignores_held_out_targets_and_other_members(rows):
    stopped_epochs = []

    class RecordedStopping(keras.callbacks.EarlyStopping):
        def on_train_begin(self, logs=None):
            assert self.best is None or np.isinf(self.best)
            super().on_train_begin(logs)

        def on_train_end(self, logs=None):
            stopped_epochs.append(self.stopped_epoch)

    learner = kh.KerasMembers(
        partial(build_network, jit_compile="auto"),
        epochs=500,
        callbacks=[RecordedStopping(min_delta=0.05, patience=1)],
        validation_split=0.25,
    )
    before = fit_members(rows, learner).predict(rows)
    assert all(0 < epoch < 100 for epoch in stopped_epochs)
    after = fit_members(rows, learner, Y + 50 * HELD_OUT[1]).predict(rows)
    assert np.array_equal(before[1], after[1])
    assert not np.allclose(before[0], after[0])


def test_pickled_models_predict_in_a_new_process_without_user_code(model):
    def build_recurrent(inputs, outputs):
        recurrent = keras.layers.LSTM, keras.layers.GRU, keras.layers.SimpleRNN
        layers = [layer(3, return_sequences=True) for layer in recurrent]
        reshape, flatten = keras.layers.Reshape((-1, 8)), keras.layers.Flatten()
        return build_network(inputs, outputs, reshape, *layers, flatten)

    models = [model, fit_ensemble(build_recurrent, n_members=2, epochs=2)]
    code = (
        "import pickle, sys; sys.modules['tests'] = None\n"
        "models, x = pickle.load(sys.stdin.buffer)\n"
        "print(*(model.predict(x)[0] for model in models))"
    )
    stored = pickle.dumps((models, NEW_X[:1]))
    output = subprocess.check_output([sys.executable, "-c", code], input=stored)
    expected = [model.predict(NEW_X[:1])[0] for model in models]
    assert list(map(float, output.split())) == pytest.approx(expected)


def test_lambda_survives_pickling_with_several_outputs():
    y = np.column_stack([Y, X[:, 0]])
    fitted = fit_ensemble(lambda *shape: build_network(*shape), y, epochs=5)
    stored = pickle.loads(pickle.dumps(fitted))
    before = stored.predict(NEW_X)
    assert before.shape == (64, 2)
    assert np.array_equal(stored.fit(X, y).predict(NEW_X), before)


def test_keras_fit_reshuffles_each_epoch_reproducibly(rows):
    orders = []

    class RecordingModel(keras.Sequential):
        def train_step(self, data):
            orders.append(tuple(data[1].numpy().ravel()))
            return super().train_step(data)

    def build(inputs, outputs):
        model = RecordingModel([keras.Input((inputs,)), keras.layers.Dense(outputs)])
        model.compile("sgd", "mse", run_eagerly=True)
        return model

    for _ in range(2):
        fit_members(rows, kh.KerasMembers(build, 3, 64, validation_split=0.25))
    assert orders[:6] == orders[6:]
    assert len(set(orders[:3])) == 3
    assert [sorted(order) for order in orders[:3]] == [sorted(orders[0])] * 3
    assert len(orders[0]) == 36


@pytest.mark.parametrize("jit_compile", ["auto", False])
def test_optimizer_state_comes_from_each_members_weights(rows, jit_compile):
    def build(inputs, outputs):
        model = build_network(inputs, outputs)
        optimizer = keras.optimizers.ScheduleFreeAdamW(1e-6)
        model.compile(optimizer, "mse", jit_compile=jit_compile)
        return model

    first, second = fit_members(rows, kh.KerasMembers(build, 2)).weights
    assert np.abs(first[0] - second[0]).mean() > 0.1


def test_renamed_keras_method_raises(rows, monkeypatch):
    name = "_resolve_auto_jit_compile"
    monkeypatch.delattr(next(c for c in keras.Model.__mro__ if name in vars(c)), name)
    with pytest.raises(AttributeError, match=name):
        fit_members(rows, kh.KerasMembers(build_network, 1))


def test_callbacks_survive_pickling_and_default_in_older_pickles():
    callback = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
    learner = kh.KerasMembers(build_network, callbacks=[callback])
    assert pickle.loads(pickle.dumps(learner)).callbacks[0].schedule(0, 1) == 0.5

    state = learner.__getstate__()
    del state["callbacks"], state["validation_split"]
    older = object.__new__(kh.KerasMembers)
    older.__setstate__(state)
    assert (older.callbacks, older.validation_split) == (None, 0)


def test_invalid_arguments_are_named():
    shared = build_network(2, 1)
    for options, message in (
        ({"build": shared}, "build must be a function"),
        ({"build": lambda *_: None}, "must return a keras.Model"),
        ({"build": lambda *_: shared}, "a new model each time"),
        ({"build": lambda inputs, _: build_network(inputs, 3)}, r"to \(rows, 1\)"),
        ({"epochs": 0}, "epochs must be"),
        ({"validation_split": 1}, "validation_split must be in"),
        ({"callbacks": keras.callbacks.EarlyStopping()}, "callbacks must be a list"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            fit_ensemble(**options)
    with pytest.raises(ValueError, match="pass KerasMembers"):
        kh.EnsembleRegressor(estimators=[shared]).fit(X, Y)
