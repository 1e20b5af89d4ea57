"""Guards for TensorFlow's process-wide state, which interrupts and forks can break."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_is_forked = False


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Defer SIGINT (Ctrl-C, or a notebook's stop button) until the block ends."""
    handler = signal.getsignal(signal.SIGINT)
    if (
        not callable(handler)
        or threading.current_thread() is not threading.main_thread()
    ):
        yield  # no interrupt can be raised here
        return
    pending_signals = []
    signal.signal(signal.SIGINT, lambda *arguments: pending_signals.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pending_signals:
            handler(*pending_signals[0])


def check_not_forked() -> None:
    """Raise if TensorFlow would deadlock, because a fork did not copy its threads."""
    if _is_forked:
        raise RuntimeError(
            "TensorFlow cannot run here, because this process was forked after it had "
            "started. Start workers with multiprocessing.get_context('spawn'), or use "
            "joblib's default backend."
        )


def _record_fork() -> None:
    global _is_forked
    # TensorFlow starts its threads at its first operation, whoever runs it.
    module = sys.modules.get("tensorflow.python.eager.context")
    _is_forked = getattr(getattr(module, "_context", None), "_initialized", False)


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_record_fork)
