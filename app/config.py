"""Settings files: YAML as people type it."""

import json
import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from nirscene.pipeline.errors import SettingsError

MAX_SETTINGS_BYTES = 1 << 18

# Editors insert tabs, and web pages no-break spaces, where YAML wants plain spaces: in the indent,
# after punctuation, and before a comment or the line's end. A quoted value is left as typed.
_QUOTED_OR_BLANK = re.compile(
    r"""(?<=:)(?P<before_quote>[ \t\xa0]+)(?P<quoted>'(?:[^'\n]|'')*'|"(?:[^"\\\n]|\\.)*")"""
    r"|(?P<blank>^[ \t\xa0]+|(?<=[:,-])[ \t\xa0]+|(?<![ \t\xa0])[ \t\xa0]+(?=#|\r?$))",
    re.MULTILINE,
)


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to convert, so `on`, `no` and `007` stay names."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"'{key.value}' is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_TextLoader.add_implicit_resolver(
    "tag:yaml.org,2002:null", re.compile(r"^(?:~|null|)$"), ["~", "n", ""]
)


def read_text(path: Path) -> str:
    """A settings file's text: UTF-8, or the UTF-16 that Windows editors write."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SETTINGS_BYTES + 1)
        if len(content) > MAX_SETTINGS_BYTES:
            raise SettingsError(f"{path}: a settings file holds at most {MAX_SETTINGS_BYTES} bytes")
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a settings file, ready for `Strict.parse`. An empty file is `{}`."""
    text = read_text(path)
    try:
        values = yaml.load(_QUOTED_OR_BLANK.sub(_with_plain_spaces, text), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " (are tabs and spaces mixed?)" if "\n\t" in text and "\n " in text else ""
        raise SettingsError(f"{path}{line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise SettingsError(f"{path}: not valid YAML ({error})") from None
    if not isinstance(values, dict | None):
        raise SettingsError(f"{path}: expected lines of 'key: value'")
    return values or {}


def _with_plain_spaces(found: re.Match[str]) -> str:
    blank = found["blank"] or found["before_quote"]
    return blank.expandtabs(4).replace("\xa0", " ") + (found["quoted"] or "")
