"""Usage: python3 scripts/lint_includes.py [FILE...]. Checks that includes point one way.

The rules, which docs/contributing.md explains:
- The layers, and the folders of src/device, include only those below them.
- A feature includes no other feature.
- A private.h is included only from its own folder.
- No folders with one parent include each other in a circle. A folder stands for everything below
  it, and the files directly in the parent count as one more folder.

With files, it reports only what they take part in.
"""

import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# From the top down. Those in one group do not include each other.
LAYERS = [{"cmd"}, {"device", "host"}, {"read"}, {"elf"}, {"format"}, {"arch"}, {"base"}]
LAYER_DEPTHS = {layer: depth for depth, group in enumerate(LAYERS) for layer in group}
DEVICE_ORDER = ["modes", "features", "recorder", "samplers", "output", "kernel"]

OWN_FILES = "*"  # stands for the files directly in a folder, among its subfolders
EXAMPLES_SHOWN = 3
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

Folders = tuple[str, ...]


@dataclass(frozen=True)
class Include:
    path: str
    line: int
    name: str  # as it is written
    source: Folders
    target: Folders

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: includes {self.name}"


# For the subfolders of one parent: what each includes of each other.
Graph = dict[str, dict[str, list[Include]]]


def source_files() -> list[str]:
    found = [*Path().glob("*.c"), *Path("src").rglob("*"), *Path("arch").rglob("*")]
    return sorted(str(path) for path in found if path.suffix in (".c", ".h", ".def"))


def folders_of(path: str) -> Folders:
    """The folders around a file, starting with its layer; none if it is in no layer.

    tool.c joins the commands, so it counts as a folder of its own beside theirs.
    """
    folders = ("cmd", "main") if path == "tool.c" \
        else tuple(path.removeprefix("src/").split("/")[:-1])
    return folders if folders and folders[0] in LAYER_DEPTHS else ()


def shown(folders: Folders) -> str:
    return "/".join(folders if folders[0] == "arch" else ("src", *folders))


def includes_of(path: str) -> Iterator[Include]:
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            beside = os.path.normpath(Path(path).parent / match[1])
            target = beside if '"' in match[0] and os.path.isfile(beside) else match[1]
            yield Include(path, number, match[1], folders_of(path), folders_of(target))


def parting(include: Include) -> tuple[Folders, str, str]:
    """The deepest folder that holds both files, and which of its subfolders holds each."""
    source, target = (*include.source, OWN_FILES), (*include.target, OWN_FILES)
    depth = 0
    while source[depth] == target[depth] != OWN_FILES:
        depth += 1
    return source[:depth], source[depth], target[depth]


def is_host_only(folders: Folders) -> bool:
    return folders[:1] == ("host",) or folders[:2] == ("cmd", "host")


def objection(include: Include) -> str | None:
    if ".." in include.name.split("/"):
        return "write includes from the top of src/"
    if not include.target:
        return None
    if Path(include.name).name == "private.h" and include.source != include.target:
        return "that state is private to its folder"
    parent, source, target = parting(include)
    if not parent and LAYER_DEPTHS[target] <= LAYER_DEPTHS[source]:
        return f"{source} must not include {target}"
    if is_host_only(include.target) and not is_host_only(include.source):
        return "device builds link this file, and have no host mode"
    if parent == ("device",) and source in DEVICE_ORDER and target in DEVICE_ORDER \
            and DEVICE_ORDER.index(target) < DEVICE_ORDER.index(source):
        return f"device/{source} must not include device/{target}"
    if parent == ("device", "features") and OWN_FILES not in (source, target):
        return "a feature must not include another"
    return None


def unordered_device_folders(paths: Iterable[str]) -> list[str]:
    found = {folders[:2] for folders in map(folders_of, paths)
             if len(folders) > 1 and folders[0] == "device" and folders[1] not in DEVICE_ORDER}
    return [f"{shown(folders)}: is not one of {' > '.join(DEVICE_ORDER)}"
            for folders in sorted(found)]


def shortest_path(graph: Graph, start: str, goal: str) -> list[str] | None:
    paths, seen = deque([[start]]), {start}
    while paths:
        path = paths.popleft()
        if path[-1] == goal:
            return path
        unseen = sorted(graph.get(path[-1], {}).keys() - seen)
        seen.update(unseen)
        paths.extend([*path, following] for following in unseen)
    return None


def circles(graph: Graph, chosen: set[str]) -> list[list[str]]:
    """The shortest circle through each step that a chosen file takes, from its first name."""
    found = set()
    for source, steps in graph.items():
        for target, includes in steps.items():
            if any(include.path in chosen for include in includes) \
                    and (circle := shortest_path(graph, target, source)):
                first = circle.index(min(circle))
                found.add((*circle[first:], *circle[:first + 1]))
    return [list(circle) for circle in sorted(found)]


def describe_circle(parent: Folders, graph: Graph, circle: list[str]) -> str:
    lines = [f"{shown(parent)}: include circle: {' -> '.join(circle)}"]
    for source, target in zip(circle, circle[1:]):
        includes = graph[source][target]
        lines += [f"  {include}" for include in includes[:EXAMPLES_SHOWN]]
        if len(includes) > EXAMPLES_SHOWN:
            lines.append(f"  and {len(includes) - EXAMPLES_SHOWN} more from {source} to {target}")
    return "\n".join(lines)


def check_files(paths: list[str]) -> list[str]:
    """Returns the findings that concern `paths`. Circles are searched for in the whole tree."""
    chosen = set(paths)
    findings = unordered_device_folders(paths)
    graphs: dict[Folders, Graph] = defaultdict(dict)
    for path in filter(folders_of, source_files()):
        for include in includes_of(path):
            if reason := objection(include):
                findings += [f"{include}: {reason}"] if path in chosen else []
            elif include.target and include.target != include.source:
                parent, source, target = parting(include)
                graphs[parent].setdefault(source, {}).setdefault(target, []).append(include)
    return findings + [describe_circle(parent, graph, circle)
                       for parent, graph in sorted(graphs.items())
                       for circle in circles(graph, chosen)]


def main(arguments: list[str]) -> int:
    root = Path(__file__).resolve().parent.parent
    paths = [os.path.relpath(argument, root) for argument in arguments]
    os.chdir(root)
    for path in paths:
        if not os.path.isfile(path):
            sys.exit(f"lint: {path} is not a file")
    findings = check_files(paths or source_files())
    for finding in findings:
        print(finding)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
