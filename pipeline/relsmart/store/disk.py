"""Files in a folder on disk. Each is written under a temporary name, synced, and then renamed."""

import errno
import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from relsmart.store.file_store import TEMPORARY, Check, Entry

_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.ENOTTY, errno.EBADF)


class Disk:
    """A `FileStore`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, name: str) -> bytes:
        path = self._root / name
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            raise IsADirectoryError(errno.EISDIR, "it is not a plain file")
        return path.read_bytes()

    def write(self, name: str, data: bytes, check: Check) -> None:
        path = self._root / name
        check()
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_name(f"{uuid4().hex}{TEMPORARY}")
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                _sync(file.fileno())
            check()  # syncing can take long
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
        if os.name == "posix":  # the new name must survive a power cut before compaction deletes the old ones
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                _sync(folder)
            finally:
                os.close(folder)

    def delete(self, name: str, check: Check) -> None:
        check()
        (self._root / name).unlink()

    def move(self, name: str, to: str, check: Check) -> None:
        check()
        (self._root / to).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self._root / name, self._root / to)

    def touch(self, name: str) -> None:
        os.utime(self._root / name)

    def entries(self, subfolder: str) -> list[Entry]:
        found = []
        with suppress(FileNotFoundError), os.scandir(self._root / subfolder) as listing:
            for entry in listing:
                with suppress(FileNotFoundError):  # a running sweep has just replaced it
                    path = Path(entry)
                    kinds = path.is_file(), path.is_dir()
                    found.append(Entry(entry.name, path.lstat().st_mtime, *kinds))
        return found


def _sync(descriptor: int) -> None:
    """Push a file or folder to the drive, as far as its file system can. Some mounts cannot sync a folder."""
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # network mounts have only fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
