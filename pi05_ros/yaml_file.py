"""Reads the YAML files that users write into checked, typed objects."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from pi05_ros.errors import Pi05Error

MAX_BYTES = 1 << 20


class Section(BaseModel):
    """A mapping in which an unknown key or a non-finite number is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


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
        return schema.model_validate(yaml.load(path.read_bytes(), _Loader))
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()[:5]
        )
        raise Pi05Error(f"{path}: {'; '.join(problems)}") from None
    except (OSError, yaml.YAMLError, Pi05Error) as error:
        raise Pi05Error(f"{path}: {' '.join(str(error).split())}") from None
