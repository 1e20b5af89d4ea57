"""Measure the time and the peak memory of calls and of processes. Linux only."""

import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .jobs import ROOT, Job

#: Arguments of Python that do what the `krogh` script does.
KROGH = ["-c", "import sys; from krogh_helpers.cli import main; sys.exit(main())"]


def measure_calls(function: Callable[[], object], max_seconds: float = math.inf) -> Job:
    """Return the first call's seconds, the later calls' median, and this process's peak.

    A first call that takes over `max_seconds` is not repeated.
    """
    seconds: list[float] = []
    while sum(seconds[1:]) < 0.3 and sum(seconds[:1]) < max_seconds:
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    status = Path("/proc/self/status").read_text()
    return {
        "cold": seconds[0],
        "warm": statistics.median(seconds[1:]) if seconds[1:] else None,
        "megabytes": int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) // 1024,
    }


def measure_python(arguments: list[str], directory: Path) -> Job:
    """Return the `seconds` and peak `megabytes` of a new Python process.

    It runs in `directory`, and imports the project's code from this checkout.
    """
    launcher = [
        sys.executable,
        "-I",
        "-S",
        str(Path(__file__).with_name("launcher.py")),
    ]
    result = subprocess.run(
        [*launcher, sys.executable, *arguments],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise RuntimeError(f"python {arguments} failed:\n{result.stderr}")
    return json.loads(result.stdout)
