"""What the tables of a spec share: their base class, and the plain kinds of value."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    model_validator,
)

from relsmart.values.sizes import as_list
from relsmart_core.errors import InputError, unknown


class SpecTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise cls.refusal(str(key))
        return given

    @classmethod
    def refusal(cls, key: str) -> InputError:
        """The error for a key that this table does not have."""
        return unknown("key", key, cls.model_fields)


def some(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise InputError("the list is empty; give at least one value")
    return tuple(dict.fromkeys(values))


def not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError("use a number")
    return value


Number = Annotated[float, BeforeValidator(not_boolean)]
Whole = Annotated[int, BeforeValidator(not_boolean)]
LISTED = BeforeValidator(as_list)
SOME = AfterValidator(some)
