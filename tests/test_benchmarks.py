"""The stored benchmark results match their jobs, and our rows can be rerun alone."""

import json
import sys

import pytest

from benchmarks import jobs, machine, timing
from benchmarks.studies import STUDIES


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.name)
def test_stored_results_have_the_keys_of_their_jobs(study):
    keys = set(study.jobs[0])
    assert all(keys <= result.keys() for result in study.load_results())


def test_rerun_of_our_jobs_keeps_peer_results(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "RESULTS", tmp_path)
    ours, peer, new_peer = ({"tool": tool} for tool in ("ours", "peer", "new peer"))
    study = jobs.Study("study", dict, [ours, peer, new_peer], ["peer", "new peer"])
    study.path.write_text('{"tool": "ours", "rmse": 1}\n{"tool": "peer", "rmse": 2}\n')
    assert study.find_pending_jobs() == [new_peer]

    study.delete_results(keep_peers=True)
    assert study.load_results() == [{"tool": "peer", "rmse": 2}]
    assert study.find_pending_jobs(skip_peers=True) == [ours]

    study.delete_results(keep_peers=False)
    assert study.find_pending_jobs() == study.jobs


def test_every_study_with_peers_has_a_record_of_versions():
    expected = {study.name for study in STUDIES if study.peers} | {"ours"}
    assert machine.read_machines().keys() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/cpuinfo")
def test_record_machine_keeps_versions_of_missing_packages(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "PATH", tmp_path / "machine.json")
    stored = {"versions": {"not-installed": "1.0", "pytest": "0"}}
    machine.PATH.write_text(json.dumps({"ours": stored, "peers": stored}))
    machine.record_machine("peers")
    machines = machine.read_machines()
    assert machines["ours"] == stored
    assert machines["peers"]["versions"]["not-installed"] == "1.0"
    assert machines["peers"]["versions"]["pytest"] == pytest.__version__


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units")
def test_measure_python_reports_the_memory_of_the_child(tmp_path):
    run = timing.measure_python(["-c", "data = b'x' * 2**25"], tmp_path)
    assert 32 < run["megabytes"] < 64  # this process alone has several times that
    with pytest.raises(RuntimeError, match="No module named 'allocate'"):
        timing.measure_python(["-c", "import allocate"], tmp_path)
