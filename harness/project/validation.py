"""Turns pydantic's errors into messages that name the file, the place and the cause."""

import typing
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from harness.errors import HarnessError, suggest
from harness.files.reading import read_text, shown
from harness.messages import joined, msg, plural
from harness.text import jsontext, patterns

M = TypeVar("M", bound=BaseModel)
MAX_REPORTED = 8


class Strict(BaseModel):
    """A part of a user's file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", defer_build=True, populate_by_name=True, allow_inf_nan=False)


def plain(model: Strict) -> dict[str, Any]:
    """A part of a user's file as JSON, with only the keys that were given."""
    return model.model_dump(exclude_unset=True, by_alias=True)


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _check_pattern(pattern: str) -> str:
    patterns.compiled(pattern)
    return pattern


def _check_filled(text: str) -> str:
    if not text.strip():
        raise ValueError(msg("must not be empty"))
    return text


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(msg("should be a number, not {value}", value=jsontext.inline(value)))
    return value


PositiveInt = Annotated[int, Field(gt=0), BeforeValidator(_not_a_flag)]
NonNegativeInt = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float)]
Filled = Annotated[Text, AfterValidator(_check_filled)]
Texts = Annotated[list[Filled], BeforeValidator(listed, json_schema_input_type=list[str | float] | str | float)]
Patterns = Annotated[
    list[Annotated[str, AfterValidator(_check_pattern)]],
    BeforeValidator(listed, json_schema_input_type=list[str] | str),
]


def validate(model: type[M], data: Any, path: Path | str, place: str = "") -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [_describe(model, data, dict(item), path, place) for item in error.errors()[:MAX_REPORTED]]
        raise HarnessError(joined("\n", problems)) from None


def cause_of(model: type[BaseModel], error: dict[str, Any]) -> tuple[str, list[str | int]]:
    """One of pydantic's errors in our words, and the keys that lead to its place."""
    location = list(error["loc"])
    if error["type"] == "extra_forbidden":
        key = str(location.pop())
        return msg('unknown key "{key}".{hint}', key=key, hint=suggest(key, keys_at(model, location))), location
    if error["type"] == "missing":
        return msg('"{key}" is required', key=location.pop()), location
    if error["type"] == "value_error":
        return str(error["ctx"]["error"]), location
    return msg("{problem}, not {value}", problem=_wanted(error), value=jsontext.brief(error["input"], 50)), location


def _wanted(error: dict[str, Any]) -> str:
    """pydantic's own words, as a message where we have one that reads the same."""
    if error["type"] in ("model_type", "dict_type"):
        return msg("should be an object")
    words: str = error["msg"].replace("Input should", "should")
    context, limit = error.get("ctx", {}), words.rpartition(" ")[2]
    known = [
        msg("should be a valid string"),
        msg("should be a valid list"),
        msg("should be a valid boolean"),
        msg("should be a valid boolean, unable to interpret input"),
        msg("should be a valid integer"),
        msg("should be a valid integer, unable to parse string as an integer"),
        msg("should be a valid integer, got a number with a fractional part"),
        msg("should be a valid number"),
        msg("should be a valid number, unable to parse string as a number"),
        msg("should be a finite number"),
        msg("should be greater than {n}", n=limit),
        msg("should be greater than or equal to {n}", n=limit),
        msg("should be less than {n}", n=limit),
        msg("should be less than or equal to {n}", n=limit),
        msg("String should match pattern '{pattern}'", pattern=context.get("pattern")),
        plural(
            "String should have at least {n} character",
            "String should have at least {n} characters",
            context.get("min_length", 0),
        ),
        plural(
            "List should have at least {n} item after validation, not {count}",
            "List should have at least {n} items after validation, not {count}",
            context.get("min_length", 0),
            count=limit,
        ),
        plural(
            "List should have at most {n} item after validation, not {count}",
            "List should have at most {n} items after validation, not {count}",
            context.get("max_length", 0),
            count=limit,
        ),
        plural(
            "Value should have at least {n} item after validation, not {count}",
            "Value should have at least {n} items after validation, not {count}",
            context.get("min_length", 0),
            count=limit,
        ),
    ]
    if error["type"] == "literal_error":
        known.append(msg("should be {choices}", choices=joined(" or ", context["expected"].rsplit(" or ", 1))))
    return next((message for message in known if message == words), words)


def _describe(model: type[BaseModel], data: Any, error: dict[str, Any], path: Path | str, place: str) -> str:
    cause, location = cause_of(model, error)
    landmarks = [part for part in error["loc"] if isinstance(part, str)]
    keys = ""
    for part in location:
        data = _child(data, part)
        keys += f"[{part}]" if isinstance(part, int) else f".{part}" if place or keys else part
        if isinstance(part, int) and isinstance(data, dict) and isinstance(data.get("id"), str):
            keys += f" ({data['id']})"
            landmarks = [f'"{data["id"]}"', *landmarks[1:]]
    line = _line_of(path, landmarks)
    file = msg("{path}, line {line}", path=shown(path), line=line) if line else shown(path)
    return joined(": ", filter(None, [file, joined("", [place, keys]), cause]))


def _child(data: Any, part: str | int) -> Any:
    try:
        return data[part]
    except (KeyError, IndexError, TypeError):
        return None


def _line_of(path: Path | str, landmarks: list[str]) -> int | None:
    """The line reached by finding each key after the one before; the parsers keep no positions."""
    if not landmarks or not str(path).endswith((".json", ".toml", ".yaml", ".yml")) or not Path(path).is_file():
        return None
    text, position = read_text(path), 0
    for landmark in landmarks:
        if str(path).endswith("ml") and landmark.startswith('"') and landmark not in text:
            landmark = f"id: {landmark[1:-1]}"
        quoted = text.find(f'"{landmark}"', position)
        position = quoted if quoted >= 0 else text.find(landmark, position)
        if position < 0:
            return None
    return text.count("\n", 0, position) + 1


def keys_at(model: type[BaseModel], location: list[str | int]) -> list[str]:
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
