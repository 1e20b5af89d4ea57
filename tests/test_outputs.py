import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from krogh_helpers.outputs import check_output_paths, write_output


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_text(name, text):
    return write_output(Path(name), lambda path: path.write_text(text))


def read_directory():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_each_different_content_gets_numbered_backup():
    messages = [write_text("a.csv", text) for text in ("one", "two", "two", "six")]
    assert read_directory() == {
        "a.csv": "six",
        "a.backup-1.csv": "one",
        "a.backup-2.csv": "two",
    }
    assert ["backup" in message for message in messages] == [False, True, False, True]
    assert "a.backup-2.csv" in messages[3]


def test_failed_write_changes_nothing():
    write_text("a.csv", "old")
    with pytest.raises(UnicodeEncodeError):
        write_text("a.csv", "\ud800")
    assert read_directory() == {"a.csv": "old"}


def test_full_disk_error_names_output():
    def write(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(OSError, match=r"cannot write a\.csv: No space left"):
        write_output(Path("a.csv"), write)
    assert read_directory() == {}


def test_concurrent_writers_lose_no_content():
    barrier = threading.Barrier(4, timeout=60)

    def write_at_barrier(name, text):
        write_output(Path(name), lambda path: (path.write_text(text), barrier.wait()))

    with ThreadPoolExecutor(4) as executor:
        for trial in range(200):
            write_text(name := f"{trial}.csv", "old")
            list(executor.map(write_at_barrier, [name] * 4, "abcd"))
            contents = [path.read_text() for path in Path().glob(f"{trial}.*")]
            assert sorted(contents) == [*"abcd", "old"]


def test_file_system_needs_no_hard_links(monkeypatch):
    def reject_link(*paths):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", reject_link)
    for text in ("", "old", "new"):
        write_text("a.csv", text)
    assert read_directory() == {"a.csv": "new", "a.backup-1.csv": "old"}


def test_temporary_file_is_private_and_new_file_has_default_mode():
    Path("reference.csv").touch()
    write_text("a.csv", "old")
    assert Path("a.csv").stat().st_mode == Path("reference.csv").stat().st_mode
    write_output(Path("a.csv"), lambda path: path.write_text(oct(path.stat().st_mode)))
    assert Path("a.csv").read_text().endswith("600")


def test_links_and_permissions_are_preserved():
    write_text("a.csv", "old")
    Path("a.csv").chmod(0o640)
    Path("symbolic.csv").symlink_to("a.csv")
    Path("hard.csv").hardlink_to("a.csv")
    write_text("symbolic.csv", "new")
    contents = read_directory()
    assert contents["a.csv"] == contents["symbolic.csv"] == "new"
    assert contents["a.backup-1.csv"] == contents["hard.csv"] == "old"
    assert Path("a.csv").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["link.csv"], "is an input"),
        (["a.csv", "./a.csv"], "two outputs"),
        (["locked.csv"], "read-only"),
        (["."], "not a regular file"),
        (["absent/a.csv"], "cannot write"),
        (["x" * 300], "cannot write"),
    ],
)
def test_check_output_paths_names_cause(names, cause):
    Path("input.csv").touch()
    Path("link.csv").hardlink_to("input.csv")
    Path("locked.csv").touch(0o444)
    with pytest.raises(ValueError, match=cause):
        check_output_paths(list(map(Path, names)), [Path("input.csv")])
    assert len(read_directory()) == 3
