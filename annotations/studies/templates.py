"""Study templates in YAML."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from annotations.errors import Refusal
from annotations.studies.definitions import BUILT_IN, StudyDefinition, name_of_rubric

USUAL_TEMPLATE = "ecg-report"

_MOST_VALUES = 200_000


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text, for the definitions to convert. YAML would read `no` and `007` as False and 7."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        f"tag:yaml.org,2002:{tag}": lambda loader, node: loader.construct_scalar(node).replace("\0", "")
        for tag in ("str", "int", "float", "bool", "binary", "timestamp")
    }


class _ProseDumper(yaml.SafeDumper):
    """Writes a text of several lines as a block, so that instructions stay readable."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def built_in_names() -> list[str]:
    return sorted(path.stem for path in (BUILT_IN / "templates").glob("*.yaml"))


def built_in_templates() -> dict[str, StudyDefinition]:
    """By name, with the usual one first."""
    return {name: load_template(name) for name in sorted(built_in_names(), key=lambda name: name != USUAL_TEMPLATE)}


def load_template(name_or_file: str) -> StudyDefinition:
    if name_or_file in built_in_names():
        return _built_in_template(name_or_file)
    path = Path(name_or_file)
    if not path.is_file():
        raise Refusal(f"'{name_or_file}' is neither a file nor a built-in template ({', '.join(built_in_names())}).")
    return parse_template(path.read_bytes(), path.name)


def parse_template(content: bytes, file_name: str) -> StudyDefinition:
    try:
        loader = _TextLoader(content)
        root = loader.get_single_node()
        if next(islice(_values(root), _MOST_VALUES, None), None):
            raise Refusal(f"{file_name} has more than {_MOST_VALUES:,} values, counting those that aliases repeat.")
        document = root and loader.construct_document(root)
        if not isinstance(document, dict):
            raise Refusal(f"{file_name} is not a study template: it needs a `name` and a list of `tasks`.")
        return StudyDefinition.model_validate(document)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(f"{file_name}, line {line}, is not valid YAML: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise Refusal(f"{file_name} is not a text file in UTF-8.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = " > ".join(f"no. {step + 1}" if isinstance(step, int) else step for step in fault["loc"])
        cause = "unknown setting" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        raise Refusal(f"{file_name}: {place + ': ' if place else ''}{cause}.") from error
    except (RecursionError, ValueError, OverflowError) as error:
        raise Refusal(f"{file_name} is nested too deeply, or has an escape that is no character.") from error


def _values(node: yaml.Node | None) -> Iterator[yaml.Node | None]:
    yield node
    if isinstance(node, yaml.CollectionNode):
        for part in node.value:
            yield from _values(part[1] if isinstance(node, yaml.MappingNode) else part)


def to_yaml(definition: StudyDefinition) -> str:
    document = definition.model_dump(mode="json", exclude_defaults=True)
    for task, written in zip(definition.tasks, document.get("tasks", ()), strict=True):
        written["rubric"] = name_of_rubric(task.rubric) or written["rubric"]
        written["fields"] = written.pop("fields")  # The longest part reads best at the end.
    return yaml.dump(document, Dumper=_ProseDumper, allow_unicode=True, sort_keys=False, width=120)


@cache
def _built_in_template(name: str) -> StudyDefinition:
    path = BUILT_IN / "templates" / f"{name}.yaml"
    return parse_template(path.read_bytes(), path.name)
