"""Record the hardware and library versions behind our results and the peers'."""

import json
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from joblib import cpu_count

from .jobs import RESULTS

PATH = RESULTS / "machine.json"


def read_machines() -> dict[str, dict[str, Any]]:
    """Return the `processor`, `cores` and `versions` of "ours", and of each study's peers."""
    return json.loads(PATH.read_text(encoding="utf-8"))


def record_machine(owner: str) -> None:
    """Update the record of `owner`, which is "ours" or the name of a study with peers.

    A package that is not installed keeps its version. Linux only.
    """
    machines = read_machines()
    versions = machines[owner]["versions"] | {"Python": platform.python_version()}
    for package in versions.keys() - {"Python"}:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    machines[owner] = {
        "processor": names[0] if names else platform.machine(),
        "cores": cpu_count(),
        "versions": versions,
    }
    PATH.write_text(json.dumps(machines, indent=1) + "\n", encoding="utf-8")
