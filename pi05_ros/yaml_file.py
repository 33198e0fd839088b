"""Reads the YAML files that users write into checked, typed objects."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pi05_ros.errors import Pi05Error
from pi05_ros.paths import resource

MAX_BYTES = 1 << 20


class Section(BaseModel):
    """A mapping in which an unknown key or a non-finite number is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, entries: Any) -> Any:
        if isinstance(entries, dict) and (unknown := [key for key in entries if key not in cls.model_fields]):
            raise ValueError(f"the key {unknown[0]!r} is not one of: {', '.join(cls.model_fields)}")
        return entries


S = TypeVar("S", bound=Section)


class _Loader(yaml.BaseLoader):
    """Leaves every value as text for the schema to read, since YAML's own guesses make 050 forty and `on` one.

    It also refuses a repeated key, which would silently replace a limit.
    """

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise Pi05Error(f"line {key.start_mark.line + 1}: the key {key.value!r} appears twice")
            seen.add(str(key.value))
        return node


def read_yaml(path: Path, schema: type[S]) -> S:
    """Raises `Pi05Error`, naming the file and the key, for anything `schema` does not allow."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Pi05Error(f"larger than the limit of {MAX_BYTES} bytes")
        return schema.model_validate(yaml.load(path.read_bytes(), _Loader), context={"path": path})
    except ValidationError as error:
        raise Pi05Error(f"{path}: {explain(error)}") from None
    except (OSError, yaml.YAMLError, Pi05Error) as error:
        raise Pi05Error(f"{path}: {' '.join(str(error).split())}") from None


def explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()[:5]
    )


def shipped(folder: str) -> dict[str, Path]:
    """The files in a folder of `config`, by name."""
    return {path.stem: path for path in sorted(resource("config", folder).glob("*.yaml"))}


def read_named(kind: str, name_or_path: str | Path, schema: type[S]) -> S:
    """Reads a shipped robot, preset or recipe by its name, or any file."""
    names = shipped(f"{kind}s")
    path = names.get(str(name_or_path), Path(name_or_path).expanduser())
    if not path.is_file():
        raise Pi05Error(f"{kind} {str(name_or_path)!r} is neither a file nor one of: {', '.join(names)}")
    return read_yaml(path, schema)
