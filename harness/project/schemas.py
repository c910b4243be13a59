"""JSON Schema validation, for tool arguments and structured answers."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NoReturn

from pydantic import AfterValidator

from harness.messages import msg
from harness.text import jsontext
from harness.text.jsontext import JsonSchema


@dataclass
class Violation:
    """A broken rule, free of the validating library's wording. `rule` is the schema's keyword."""

    path: str
    rule: str
    limit: Any
    value: Any


@lru_cache(maxsize=512)
def _validator(schema: bytes) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(jsontext.loads(schema), validate_formats=False, retriever=_offline)


def checked(schema: JsonSchema) -> JsonSchema:
    try:
        _validator(jsontext.dumps(schema))
    except Exception as error:  # The library raises several unrelated types.
        raise ValueError(msg("not a valid JSON Schema: {detail}", detail=str(error).splitlines()[0])) from None
    return schema


def violations(schema: JsonSchema, value: Any) -> list[Violation]:
    found = []
    try:
        errors = list(_validator(jsontext.dumps(schema)).iter_errors(value))
    except ValueError:
        return [Violation("", "encoding", None, value)]
    for error in errors:
        path, rule, detail = [str(part) for part in error.instance_path], error.kind.name, error.kind.as_dict()
        if rule == "required":
            found.append(Violation(".".join([*path, detail["property"]]), rule, None, None))
        elif rule == "additionalProperties":
            found += [Violation(".".join([*path, name]), rule, None, None) for name in detail["unexpected"]]
        else:
            found.append(Violation(".".join(path), rule, _at(schema, error.schema_path), error.instance))
    return sorted(found, key=lambda violation: (violation.path, violation.rule))


def _at(schema: Any, path: list[Any]) -> Any:
    try:
        for part in path:
            schema = schema[part]
    except (KeyError, IndexError, TypeError):
        return None
    return schema


Schema = Annotated[JsonSchema, AfterValidator(checked)]


def _offline(address: str) -> NoReturn:
    raise ValueError(f"{address} is not fetched")
