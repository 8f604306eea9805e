"""Usage: python3 scripts/lint_tags.py. Checks that no struct or union tag is defined twice.

A tag then means one thing to a reader, to grep and to a debugger, also where it is private to a
file.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lint_includes import source_files

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", re.S)
DEFINITION = re.compile(r"\b(?:struct|union)\s+(?:__attribute__\s*\(\([^{};]*?\)\)\s*)?(\w+)\s*\{")


def definitions(text: str) -> Iterator[tuple[str, int]]:
    """Yields each tag that `text` defines, with its line."""
    code = COMMENT_OR_LITERAL.sub(lambda match: " " + "\n" * match[0].count("\n"), text)
    for match in DEFINITION.finditer(code):
        yield match[1], code.count("\n", 0, match.start()) + 1


def check_files(paths: list[str]) -> list[str]:
    """Returns a line for each tag that one of `paths` defines, and another place does too."""
    places = defaultdict(list)
    for path in source_files():
        for tag, line in definitions(Path(path).read_text()):
            places[tag].append((path, line))
    return [f"tag {tag} is defined more than once: "
            + ", ".join(f"{path}:{line}" for path, line in found)
            for tag, found in sorted(places.items())
            if len(found) > 1 and any(path in paths for path, _ in found)]


def main() -> int:
    os.chdir(Path(__file__).resolve().parent.parent)
    findings = check_files(source_files())
    for finding in findings:
        print(finding)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
