"""What a disk and S3 have in common, and how either can fail."""

from typing import NamedTuple, Protocol

TEMPORARY = ".tmp"


class StorageError(OSError):
    """The folder cannot be written or read. What it held before is intact."""


class OutageError(StorageError):
    """The storage does not answer, or is overloaded. A later attempt may succeed."""


class Entry(NamedTuple):
    """One name in a folder. A link counts as what it points to, and a broken one as neither kind."""

    name: str
    modified: float
    is_file: bool
    is_folder: bool


class Check(Protocol):
    def __call__(self) -> None:
        """Raise if the change that is about to be made is not allowed any more."""


class FileStore(Protocol):
    """Files by their names within one folder. Faults are `OSError`s, and a missing file is `FileNotFoundError`."""

    def read(self, name: str) -> bytes:
        """The whole of one version of the file. Raises `IsADirectoryError` for what is not a plain file."""

    def write(self, name: str, data: bytes, check: Check) -> None:
        """Leave the old content or the new, whenever the process ends."""

    def delete(self, name: str, check: Check) -> None: ...

    def move(self, name: str, to: str, check: Check) -> None: ...

    def touch(self, name: str) -> None:
        """Set the file's time by the store's own clock. It never creates the file."""

    def entries(self, subfolder: str) -> list[Entry]:
        """What lies directly in a subfolder. A missing one is empty."""
