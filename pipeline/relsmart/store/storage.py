"""A results folder, on disk or on S3. Every write is whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from os import PathLike
from pathlib import Path

from relsmart.store.disk import Disk
from relsmart.store.file_store import Check, Entry, FileStore, OutageError, StorageError
from relsmart_core.errors import InputError

__all__ = ["DamagedFileError", "FolderLike", "OutageError", "Storage", "StorageError"]

FolderLike = str | PathLike[str]


class DamagedFileError(InputError):
    """A file of a results folder is not what its name promises. `fault` says what is wrong with it."""

    def __init__(self, message: str, fault: str = "") -> None:
        super().__init__(message)
        self.fault = fault


class Storage:
    """Files by name, under a path or an ``s3://bucket/prefix`` address."""

    def __init__(self, folder: FolderLike) -> None:
        address = os.fspath(folder)
        self.local = "://" not in address
        self._check: Check = lambda: None
        self._files: FileStore
        if self.local:
            self._address = str(Path(address).expanduser().absolute())
            self._files = Disk(Path(self._address))
        elif address.startswith("s3://") and address.removeprefix("s3://").strip("/"):
            from relsmart.store.s3 import S3  # boto3 is slow to import

            self._address = address.rstrip("/")
            bucket, _, prefix = self._address.removeprefix("s3://").partition("/")
            self._files = S3(bucket, prefix)
        else:
            raise InputError(f"Cannot store results at {address}; use a path or s3://bucket/prefix.")

    def __str__(self) -> str:
        return self._address

    @property
    def base(self) -> Path | None:
        """What the paths in this folder's spec are relative to. On S3 they are absolute."""
        return Path(self._address).resolve() if self.local else None

    def guarded(self, check: Check) -> "Storage":
        """The same folder, calling `check` just before each change."""
        twin = copy(self)
        twin._check = check
        return twin

    def read(self, name: str) -> bytes:
        with self._explained("read", name):
            return self._files.read(name)

    def write(self, name: str, data: bytes) -> None:
        with self._explained("write", name):
            self._files.write(name, data, self._check)

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._explained("delete", name):
            self._files.delete(name, self._check)

    def move(self, name: str, to: str) -> None:
        with suppress(FileNotFoundError), self._explained("move", name):
            self._files.move(name, to, self._check)

    def touch(self, name: str) -> None:
        """Set a file's time by the storage's clock, or raise `FileNotFoundError`."""
        with self._explained("renew", name):
            self._files.touch(name)

    def entries(self, subfolder: str = "") -> list[Entry]:
        """What lies directly in a subfolder, by name. A missing folder is empty."""
        with self._explained("list", subfolder):
            return sorted(self._files.entries(subfolder))

    def names(self, subfolder: str = "") -> list[str]:
        return [entry.name for entry in self.entries(subfolder)]

    def damaged(self, name: str, fault: object, advice: str) -> DamagedFileError:
        """The error for a damaged file. `advice` must be safe to follow."""
        reason = str(fault).strip().partition("\n")[0][:200] or type(fault).__name__
        return DamagedFileError(f"{self}/{name} is damaged ({reason}). {advice}", reason)

    def misplaced(self, name: str, expected: str) -> DamagedFileError:
        """The error for a name that should be a plain file, or a folder, and is not."""
        return self.damaged(name, f"it should be a {expected}", "Move it out of the results folder, and try again.")

    @contextmanager
    def _explained(self, action: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError) and action != "write":
                raise
            if isinstance(error, StorageError) and not isinstance(error, OutageError):
                raise  # from the check
            if isinstance(error, IsADirectoryError):
                raise self.misplaced(name, "plain file") from error
            if isinstance(error, NotADirectoryError | FileExistsError):
                raise self._blocked_by_file(name) from error
            kind = OutageError if isinstance(error, OutageError) else StorageError
            raise kind(
                f"Cannot {action} {self}/{name}: {error.strerror or error}. The folder is still valid: "
                "run again once that is mended, and nothing that was stored is lost."
            ) from error

    def _blocked_by_file(self, name: str) -> InputError:
        if Path(self._address).is_dir():
            return self.misplaced(name.partition("/")[0], "folder")
        return InputError(f"Cannot use {self} for results: it is not a results folder, but a file or inside one.")
