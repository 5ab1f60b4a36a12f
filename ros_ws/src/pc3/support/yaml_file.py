"""Reading the YAML files that users type."""

import json
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from pc3.support.errors import InputError

MAX_BYTES = 100_000
TAG = "tag:yaml.org,2002:"
PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][\d_]*|0x[\da-fA-F_]+|[\d_]*\.[^:]*)")

# What web pages and word processors put in place of ASCII, which to YAML is part of a word.
LOOKALIKES = {
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " "),
    **dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF], ""),
    **dict.fromkeys([0x2010, 0x2011, 0x2013, 0x2212], "-"),
    **dict.fromkeys([0x2018, 0x2019], "'"),
    **dict.fromkeys([0x201C, 0x201D], '"'),
}
_RUN = f"[{''.join(map(chr, LOOKALIKES))}]+"
# Comments, quoted text and the inside of a name are matched first, and so are left as they are.
PASTED = re.compile(rf"""(?<![^ \n])#.*|"[^"\n]*"|'[^'\n]*'|\w{_RUN}(?=\w)|(?P<run>{_RUN})""")


class _Loader(yaml.SafeLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        """Leave 2024-01-02, 1:30 and 010 to the schema: PyYAML reads a date, 90 and 8."""
        tag: str = super().resolve(kind, value, implicit)
        odd = tag in (f"{TAG}int", f"{TAG}float") and not PLAIN_NUMBER.fullmatch(value)
        return f"{TAG}str" if odd or tag in (f"{TAG}timestamp", f"{TAG}value") else tag

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):  # as for `!!int ten`
            problem = f"{node.value!r:.40} is no {node.tag.removeprefix(TAG)}"
            raise yaml.MarkedYAMLError(None, None, problem, node.start_mark) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuse a repeated key: PyYAML would silently keep the last, which may be a limit."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, verbatim: bool = False) -> object:
    """The file's data. Pasted spaces, dashes and quotes are read as the plain ones.

    With `verbatim` they are refused, for a file that another program will read as it is.
    """

    def plain(match: re.Match[str]) -> str:
        if match["run"] and verbatim:
            line, code = match.string.count("\n", 0, match.start()) + 1, ord(match[0][0])
            raise InputError(f"{path}, line {line}: retype the pasted character U+{code:04X}")
        return match[0].translate(LOOKALIKES) if match["run"] else match[0]

    try:
        data = yaml.load(PASTED.sub(plain, _read_text(path)), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if data is None:
        raise InputError(f"{path} is empty, or has only comments")
    return data


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: this file is at most {MAX_BYTES} bytes")
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
