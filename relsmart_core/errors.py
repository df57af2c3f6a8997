"""The one exception for bad input."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The request cannot be met. The message names the value received and what would work."""


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Say in front of any `InputError` what it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {subject}: {error}") from error


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name outside a list, suggesting the nearest entry.

    >>> print(unknown("learner", "orig", ["erm", "oig"]))
    Unknown learner 'orig'. Did you mean 'oig'? Choose from: erm, oig.
    """
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices) or '(none here)'}.")
