"""The base of every settings file, and one-line errors for them."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from pc3.support.errors import InputError
from pc3.support.spelling import near_miss

NUMBERS = int, float, int | None, float | None


def _ordered(interval: tuple[float, float]) -> tuple[float, float]:
    if interval[0] > interval[1]:
        raise ValueError(f"{list(interval)} must be [low, high]")
    return interval


Interval = Annotated[tuple[float, float], AfterValidator(_ordered)]


class Schema(BaseModel):
    """Immutable, finite, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, validate_default=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                valid = near_miss(str(key), cls.model_fields) or " or ".join(cls.model_fields)
                raise ValueError(f"unknown key {key!r}; expected {valid}")
            if isinstance(data[key], bool) and cls.model_fields[key].annotation in NUMBERS:
                raise ValueError(
                    f"{key}: a number is needed; YAML reads yes, no, on and off as truths"
                )
        return data

    @classmethod
    def parse(cls, data: object, source: object) -> Self:
        """Validate `data`, naming `source` and the first bad key on failure."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            message = first["msg"].removeprefix("Value error, ").split(" or instance of ")[0]
            if isinstance(first["input"], str | int | float):
                message += f", not {first['input']!r:.40}"
            place = ".".join(map(str, first["loc"]))
            raise InputError(": ".join(filter(None, [str(source), place, message]))) from None
