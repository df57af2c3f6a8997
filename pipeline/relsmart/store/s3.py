"""Files under a prefix on S3.

A file is written by one PUT and read by one GET, and S3 makes each of those all or nothing. Arrow's file system
is not used: it commits an upload that was interrupted, and it reads a file's size and its bytes separately.
"""

import errno
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic, sleep
from typing import Any, TypeVar

import boto3
from botocore import exceptions
from botocore.config import Config

from relsmart.store.file_store import Check, Entry, OutageError
from relsmart_core.errors import InputError

PATIENCE_SECONDS = 120.0
"""How long throttling or an outage is waited out."""
FIRST_CONTACT_SECONDS = 3.0
"""The same for a server that has never answered, whose address may simply be wrong."""
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 4.0
_NO_ANSWER = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_CODES = ("RequestTimeout", "OperationAborted", "SlowDown", "Throttling")

Answer = TypeVar("Answer")
log = logging.getLogger("relsmart")


class S3:
    """A `FileStore`. Credentials come from AWS's usual sources, and another server's address from AWS_ENDPOINT_URL."""

    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket, self._prefix = bucket, f"{prefix}/" if prefix else ""
        self._answered = False
        self._failing_since: float | None = None
        config = Config(
            retries={"total_max_attempts": 1},  # `_request` retries, checking the lease before each attempt
            connect_timeout=10,
            read_timeout=20,
            request_checksum_calculation="when_required",  # not every S3 server knows the optional checksums
            response_checksum_validation="when_required",
        )
        try:
            self._client = boto3.Session().client("s3", region_name=os.environ.get("AWS_REGION"), config=config)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise InputError(f"Cannot use the bucket {bucket} with these AWS settings: {error}") from error

    def read(self, name: str) -> bytes:
        return bytes(self._request(lambda: self._client.get_object(**self._object(name))["Body"].read()))

    def write(self, name: str, data: bytes, check: Check) -> None:
        self._request(lambda: self._client.put_object(**self._object(name), Body=data), check)

    def delete(self, name: str, check: Check) -> None:
        self._request(lambda: self._client.delete_object(**self._object(name)), check)

    def move(self, name: str, to: str, check: Check) -> None:
        self.write(to, self.read(name), check)
        self.delete(name, check)

    def touch(self, name: str) -> None:
        itself = self._object(name)
        self._request(lambda: self._client.copy_object(**itself, CopySource=dict(itself), MetadataDirective="REPLACE"))

    def entries(self, subfolder: str) -> list[Entry]:
        prefix = self._prefix + (f"{subfolder}/" if subfolder else "")
        pages = self._client.get_paginator("list_objects_v2")
        found = []
        for page in self._request(lambda: list(pages.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"))):
            for file in page.get("Contents", ()):
                found.append(Entry(file["Key"].removeprefix(prefix), file["LastModified"].timestamp(), True, False))
            for folder in page.get("CommonPrefixes", ()):
                found.append(Entry(folder["Prefix"].removeprefix(prefix).rstrip("/"), 0.0, False, True))
        return [entry for entry in found if entry.name]  # some tools mark a folder with an object of its own name

    def _object(self, name: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def _request(self, send: Callable[[], Answer], check: Check = lambda: None) -> Answer:
        """Send until S3 answers for good. All requests share one wait, so that a long outage is waited for once."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            check()
            try:
                with _interrupts_held():
                    answer = send()
            except (exceptions.ClientError, exceptions.BotoCoreError) as error:
                self._answered |= isinstance(error, exceptions.ClientError)
                if not _may_pass(error):
                    self._failing_since = None
                    raise _as_os_error(error) from error
                since = self._failing_since = self._failing_since or monotonic()
                if monotonic() - since > (PATIENCE_SECONDS if self._answered else FIRST_CONTACT_SECONDS):
                    raise OutageError(_reason(error)) from error
                if pause < _LONGEST_PAUSE_SECONDS <= 2 * pause:
                    log.warning("S3 is failing (%s). Trying again for up to %.0f s.", _reason(error), PATIENCE_SECONDS)
                sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            else:
                self._answered, self._failing_since = True, None
                return answer


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until one request ends. Raised inside it, they can leave urllib3 locked for ever."""
    held: list[int] = []
    try:
        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.getsignal(number)
                if callable(handler) and threading.current_thread() is threading.main_thread():
                    stack.callback(signal.signal, number, handler)
                    signal.signal(number, lambda caught, _: held.append(caught))
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


def _may_pass(error: Exception) -> bool:
    if not isinstance(error, exceptions.ClientError):
        return isinstance(error, _NO_ANSWER)
    return error.response["ResponseMetadata"]["HTTPStatusCode"] in _PASSING_STATUSES or _code(error) in _PASSING_CODES


def _as_os_error(error: Exception) -> OSError:
    number = {"NoSuchKey": errno.ENOENT, "404": errno.ENOENT, "AccessDenied": errno.EACCES}.get(_code(error), errno.EIO)
    return OSError(number, _reason(error))  # which gives FileNotFoundError or PermissionError


def _reason(error: Exception) -> str:
    if isinstance(error, exceptions.ClientError):
        return f"{_code(error)}: {error.response['Error'].get('Message', '')}".rstrip(": .")
    return str(error)


def _code(error: Exception) -> str:
    return str(error.response["Error"].get("Code")) if isinstance(error, exceptions.ClientError) else ""
