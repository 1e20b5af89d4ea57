"""TensorFlow's process-wide state: loading, interrupts, forks and devices."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from krogh_helpers._runtime import defer_interrupts
from krogh_helpers.networks import Architecture, Recipe, compiled, train
from krogh_helpers.networks.backend import tf

X = np.linspace(-1, 1, 30)[:, None]
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork")
pytestmark = pytest.mark.slow

NEW_PROCESS_SCRIPT = """
import os, signal, sys
from krogh_helpers.cli import main

def interrupt_import(event, details):
    if event == "import" and details[0].startswith(("tensorflow.", "keras.")):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt_import)
status = main(["replicate", "--runs", "1", "--out", sys.argv[1]])
backend = sys.modules["keras"].backend.backend()
print(status, backend, "tensorflow" in sys.modules, flush=True)
signal.signal(signal.SIGINT, signal.SIG_IGN)

# Fork before and after TensorFlow's first operation, and print the exit codes.
from krogh_helpers.networks.backend import tf
from krogh_helpers._runtime import check_not_forked

for _ in range(2 if sys.platform == "linux" else 0):
    if not os.fork():
        check_not_forked()
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    tf.ones(2) + 1
"""


def train_members(units=2):
    recipe = Recipe(architecture=Architecture(hidden=(units,)), steps=5)
    return train(recipe, X, X[:, 0], np.zeros((3, 30), bool), random_state=0)


def reload_backend():
    runpy.run_path(
        compiled.__file__.replace("compiled.py", "backend.py"),
        run_name="krogh_helpers.networks.again",
    )


def test_import_error_for_missing_tensorflow_gives_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(
        ImportError, match=r"none is installed.*pip install tensorflow$"
    ):
        reload_backend()


def test_import_error_for_old_tensorflow_names_version(monkeypatch):
    monkeypatch.setattr(tf, "__version__", "2.9.1")
    with pytest.raises(ImportError, match=r"2\.22 or later; found 2\.9\.1"):
        reload_backend()


@pytest.fixture(scope="module")
def new_process_output(tmp_path_factory):
    """The lines that NEW_PROCESS_SCRIPT prints. One process imports TensorFlow once."""
    directory = tmp_path_factory.mktemp("replication")
    command = [sys.executable, "-c", NEW_PROCESS_SCRIPT, directory]
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    output = subprocess.check_output(command, env=environment, text=True, timeout=120)
    return output.splitlines()


def test_cli_sets_keras_backend_and_defers_interrupts_during_import(new_process_output):
    assert new_process_output[0] == "130 tensorflow True"


@pytest.fixture
def interruptible():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_interrupt_is_deferred_during_tracing(monkeypatch, interruptible):
    loss, traced = compiled.compute_loss, []

    def compute_interrupted_loss(*arguments):
        signal.raise_signal(signal.SIGINT)
        traced.append(True)
        return loss(*arguments)

    monkeypatch.setattr(compiled, "compute_loss", compute_interrupted_loss)
    with pytest.raises(KeyboardInterrupt):
        train_members(units=37)
    assert traced
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_defer_interrupts_keeps_handler_outside_main_thread(interruptible):
    with ThreadPoolExecutor(1) as pool:
        handler = pool.submit(defer_interrupts()(signal.getsignal), signal.SIGINT)
    assert handler.result() is signal.default_int_handler


def run_in_fork(function):
    """Return the result or error of `function` in a forked child; None on timeout."""

    def send_result():
        try:
            sender.send(function())
        except RuntimeError as error:
            sender.send(error)

    receiver, sender = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=send_result)
    child.start()
    result = receiver.recv() if receiver.poll(20) else None
    child.kill()
    child.join()
    return result


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_raises_instead_of_deadlocking():
    members = train_members()
    expected = members.predict(X)
    for function in (train_members, lambda: members.predict(np.stack([X] * 3))):
        assert "get_context('spawn')" in str(run_in_fork(function))
    assert np.array_equal(run_in_fork(lambda: members.predict(X)), expected)


@needs_fork
def test_check_not_forked_raises_only_after_tensorflow_has_run(new_process_output):
    assert new_process_output[1:] == ["0", "1"]


def test_train_and_predict_use_cpu_and_restore_device(monkeypatch):
    from tensorflow.python.eager import context

    devices = {}

    def record_devices(owner, name):
        original = getattr(owner, name)

        def call_and_record(*arguments, **options):
            if tf.executing_eagerly():
                devices.setdefault(name, set()).add(context.context().device_name[-5:])
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, call_and_record)

    record_devices(tf, "constant")
    record_devices(type(tf.Variable), "__call__")
    with tf.device("/GPU:0"):  # without one, TensorFlow falls back silently
        train_members(units=41).predict(X)
        assert context.context().device_name.endswith("GPU:0")
    assert devices == {"constant": {"CPU:0"}, "__call__": {"CPU:0"}}
