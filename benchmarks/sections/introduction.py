"""The hardware and the library versions."""

from ..machine import read_machines
from .formatting import Fields, format_table


def compute_fields() -> Fields:
    """Describe the machines on which our jobs and each study's peers ran."""
    machines = read_machines()
    fields: Fields = {key: machines["ours"][key] for key in ("cores", "processor")}
    versions = {
        owner: ", ".join(map(" ".join, machine["versions"].items()))
        for owner, machine in machines.items()
    }
    fields["versions"] = versions.pop("ours")
    rows = {f"`{study}`": {"The peers' versions": v} for study, v in versions.items()}
    return fields | {"peer_versions": format_table(rows, "Study")}
