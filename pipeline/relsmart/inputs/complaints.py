"""How a file is refused: by name, and with the key that would settle it."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager

from relsmart.values.sources import SUFFIXES, TEXT, FileError, Source
from relsmart_core.errors import InputError


class AmbiguityError(InputError):
    """The file has several readings. Each comes with the key that chooses it."""

    def __init__(self, subject: str, *readings: tuple[str, str]) -> None:
        super().__init__(f"{subject} may be {', or '.join(f'{reading} ({key})' for reading, key in readings)}.")
        self.example = readings[0][1]


def key(name: str, value: object) -> str:
    """A key as it is written in a spec.

    >>> key("column", "count"), key("header", False)
    ('column = "count"', 'header = false')
    """
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Check the file's type, and put its name in every complaint."""
    try:
        if source.suffix not in SUFFIXES:
            raise InputError(f"Save this file as {', '.join(TEXT)}, .parquet or .npy.")
        if not source.path.is_file():
            raise InputError("There is no such file.")
        yield
    except UnicodeDecodeError as error:
        raise FileError(f"{source.file}: This is not UTF-8 text; save it as 'CSV UTF-8'.") from error
    except AmbiguityError as error:
        table = f"{{ {key('file', source.path.name)}, {error.example} }}"
        raise FileError(f"{source.file}: {error} To choose, name the file as in {table}.") from error
    except (InputError, OSError, csv.Error) as error:
        raise FileError(f"{source.file}: {error}") from error
