"""Write output files atomically, and never lose what an existing file holds."""

import filecmp
import itertools
import secrets
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

_XLSX_TIMESTAMPS = "docProps/core.xml"


def check_output_paths(paths: Sequence[Path], input_paths: Sequence[Path] = ()) -> None:
    """Raise, before any work is done, if a path is an input or cannot be written."""
    for index, path in enumerate(paths):
        if path.resolve() in map(Path.resolve, paths[:index]):
            raise ValueError(f"{path} is named for two outputs")
        if path.exists():
            if any(map(path.samefile, filter(Path.exists, input_paths))):
                raise ValueError(f"{path} is an input, and is never overwritten")
            if not path.is_file():
                raise ValueError(f"cannot write {path}: it is not a regular file")
            if not path.stat().st_mode & stat.S_IWUSR:
                raise ValueError(f"cannot write {path}: it is read-only")
        temporary_path = _make_temporary_path(path.resolve())
        try:
            temporary_path.touch()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None
        temporary_path.unlink()


def write_output(path: Path, write: Callable[[Path], object]) -> str:
    """Let `write` fill a temporary file, move that to `path`, and return a message.

    An existing file with different content is first renamed to a numbered backup.
    """
    destination = path.resolve()  # a symbolic link stays a link
    temporary_path = _make_temporary_path(destination.with_name(path.name))
    try:
        mode = _get_mode(destination)
        # A new file gets the default mode. Content that replaces a file starts private.
        temporary_path.touch(0o666 if mode is None else 0o600, exist_ok=False)
        write(temporary_path)
        if _has_same_content(destination, temporary_path):
            return f"{path} is unchanged."
        if mode is not None:
            temporary_path.chmod(mode)
        backup_paths = _move_with_backups(temporary_path, destination)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        temporary_path.unlink(missing_ok=True)
    names = [backup if path.is_symlink() else backup.name for backup in backup_paths]
    return f"Wrote {path}." + "".join(
        f" The previous file was renamed to {name}." for name in names
    )


def _get_mode(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        return stat.S_IMODE(path.stat().st_mode)
    return None


def _move_with_backups(source: Path, destination: Path) -> list[Path]:
    """Give `source` the name `destination`, and return the backups that this made.

    Unlike a rename, a link fails if another writer has just created `destination`.
    """
    backup_paths = []
    while True:
        if destination.exists():
            backup_path = _claim_backup_path(destination)
            try:
                with suppress(FileNotFoundError):  # another writer has renamed it
                    destination.replace(backup_path)
            finally:
                if backup_path.stat().st_size:
                    backup_paths.append(backup_path)
                else:
                    backup_path.unlink()
        try:
            destination.hardlink_to(source)
        except FileExistsError:
            continue
        except OSError:  # FAT and some network file systems have no hard links
            source.replace(destination)
        return backup_paths


def _make_temporary_path(path: Path) -> Path:
    return path.with_name(f".krogh-{secrets.token_hex(4)}-{path.name}")


def _claim_backup_path(path: Path) -> Path:
    """Atomically create the first unused file such as next.backup-1.csv."""
    for number in itertools.count(1):
        with suppress(FileExistsError):
            backup_path = path.with_stem(f"{path.stem}.backup-{number}")
            backup_path.touch(exist_ok=False)
            break
    return backup_path


def _has_same_content(first: Path, second: Path) -> bool:
    """Compare two files byte by byte, except for the time at which a workbook was saved."""
    with suppress(FileNotFoundError):
        with suppress(BadZipFile):
            return _read_checksums(first) == _read_checksums(second)
        return filecmp.cmp(first, second, shallow=False)
    return False


def _read_checksums(path: Path) -> dict[str, int]:
    with ZipFile(path) as archive:
        checksums = {part.filename: part.CRC for part in archive.infolist()}
    return checksums | {_XLSX_TIMESTAMPS: 0}
