"""Checks that includes point one way: cmd -> device, host -> read -> elf -> format -> arch -> base."""

import re
from pathlib import Path

# What each layer may include, beside itself.
BELOW: dict[str, set[str]] = {
    "base": set(),
    "arch": {"base"},
    "format": {"arch", "base"},
    "elf": {"format", "arch", "base"},
    "read": {"elf", "format", "arch", "base"},
    "device": {"read", "elf", "format", "arch", "base"},
    "host": {"read", "elf", "format", "arch", "base"},
    "cmd": {"device", "host", "read", "elf", "format", "arch", "base"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: str) -> str | None:
    """The layer of a file, named from the top of the tree or as an include names it."""
    first = "cmd" if path == "tool.c" else path.removeprefix("src/").split("/")[0]
    return first if first in BELOW else None


def is_host_only(path: str) -> bool:
    return path.removeprefix("src/").startswith(("host/", "cmd/host/"))


def objection(path: str, included: str) -> str | None:
    layer, other = layer_of(path), layer_of(included)
    if layer is None:
        return None
    if ".." in included.split("/"):
        return "write includes from the top of src/"
    if other is not None and other != layer and other not in BELOW[layer]:
        return f"{layer} must not include {other}"
    if is_host_only(included) and not is_host_only(path):
        return "device builds link this file, and have no host mode"
    return None


def check(path: str, text: str) -> list[str]:
    """Returns a line for each include in `text` that points the wrong way."""
    findings = []
    for number, line in enumerate(text.splitlines(), 1):
        match = INCLUDE.match(line)
        if match and (reason := objection(path, match[1])):
            findings.append(f"{path}:{number}: includes {match[1]}: {reason}")
    return findings


def check_files(paths: list[str]) -> list[str]:
    return [finding for path in paths for finding in check(path, Path(path).read_text())]
