"""A results folder, on disk or on S3. Every write is whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from pyarrow import fs

from relsmart_core.errors import InputError

FolderLike = str | PathLike[str]
TEMPORARY = ".tmp"


class StorageError(OSError):
    """The folder cannot be written or read. What it held before is intact."""


class Entry(NamedTuple):
    name: str
    modified: float


class Storage:
    """Files by name, under a path or an ``s3://bucket/prefix`` address."""

    def __init__(self, folder: FolderLike) -> None:
        address = os.fspath(folder)
        self.local = "://" not in address
        if self.local:
            self._root = self._address = str(Path(address).expanduser().absolute())
            self._files = fs.LocalFileSystem()
        elif address.startswith("s3://") and address.removeprefix("s3://").strip("/"):
            self._address = address.rstrip("/")
            self._root = self._address.removeprefix("s3://")
            self._files = _s3(self._root.partition("/")[0])
        else:
            raise InputError(f"Cannot store results at {address}; use a path or s3://bucket/prefix.")

    def __str__(self) -> str:
        return self._address

    @property
    def base(self) -> Path | None:
        """What the paths in this folder's spec are relative to. On S3 they are absolute."""
        return Path(self._root).resolve() if self.local else None

    def read(self, name: str) -> bytes:
        if self.local:
            return Path(self._root, name).read_bytes()
        with self._explained("read", name), self._files.open_input_file(f"{self._root}/{name}") as file:
            return bytes(file.read())

    def write(self, name: str, data: bytes) -> None:
        with self._explained("write", name):
            if self.local:
                _write_whole(Path(self._root, name), data)
            else:  # an object appears only when its upload completes
                with self._files.open_output_stream(f"{self._root}/{name}", compression=None) as stream:
                    stream.write(data)

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._explained("delete", name):
            self._files.delete_file(f"{self._root}/{name}")

    def move(self, name: str, to: str) -> None:
        self.write(to, self.read(name))
        self.delete(name)

    def entries(self, subfolder: str = "") -> list[Entry]:
        """What lies directly in a subfolder, by name. A missing folder is empty."""
        if self.local:
            with self._explained("list", subfolder):
                return sorted(_local_entries(Path(self._root, subfolder)))
        selector = fs.FileSelector(f"{self._root}/{subfolder}".rstrip("/"), allow_not_found=True)
        with self._explained("list", subfolder):
            found = self._files.get_file_info(selector)
        return sorted(Entry(info.base_name, (info.mtime_ns or 0) / 1e9) for info in found)

    def names(self, subfolder: str = "") -> list[str]:
        return [entry.name for entry in self.entries(subfolder)]

    @contextmanager
    def _explained(self, action: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError) and action != "write":
                raise
            raise StorageError(
                f"Cannot {action} {self}/{name}: {error.strerror or error}. The folder is still valid: "
                "run again once that is mended, and nothing that was stored is lost."
            ) from error


def _s3(bucket: str) -> fs.S3FileSystem:
    """Credentials come from AWS's usual sources, and another server's address from AWS_ENDPOINT_URL."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    try:
        region = region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket))
        return fs.S3FileSystem(endpoint_override=endpoint, region=region)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the bucket {bucket}: {error}") from error


def _local_entries(folder: Path) -> Iterator[Entry]:
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            with suppress(FileNotFoundError):  # a running sweep has just replaced it
                yield Entry(path.name, path.lstat().st_mtime)


def _write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{uuid4().hex}{TEMPORARY}")
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    if os.name == "posix":  # the new name must survive a power cut before compaction deletes the old ones
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
