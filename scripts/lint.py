"""Usage: make lint [FILES="a.c b.py"]. Runs the linters, by default on the whole tree."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import lint_includes
import lint_tags
import lint_tidy

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = (".ci", "arch", "docs", "scripts", "src", "tests", "vendor")


@dataclass
class Linter:
    name: str
    applies: Callable[[str], bool]
    check: Callable[[list[str]], list[str]]  # returns its findings


def tool(*command: str) -> Callable[[list[str]], list[str]]:
    def check(paths: list[str]) -> list[str]:
        result = subprocess.run([*command, *paths], capture_output=True, text=True)
        return [(result.stdout + result.stderr).strip()] if result.returncode else []
    return check


def mypy(paths: list[str]) -> list[str]:
    # Scripts in different folders may share a name, so modules are named by their whole path;
    # a script also sees the files beside it.
    findings = []
    for folder in sorted({os.path.dirname(path) or "." for path in paths}):
        check = tool("env", f"MYPYPATH={folder}:scripts", sys.executable, "-m", "mypy",
                     "--no-error-summary", "--scripts-are-modules")
        findings += check([path for path in paths if (os.path.dirname(path) or ".") == folder])
    return findings


def npm_tool(package: str, program: str, *arguments: str) -> Callable[[list[str]], list[str]]:
    return tool(f"build/tools/{package}/node_modules/.bin/{program}", *arguments)


def tsc(_paths: list[str]) -> list[str]:
    # A change to one module can break those that import it, so all are checked.
    return npm_tool("typescript", "tsc", "--project", "jsconfig.json")([])


def interpreter(path: str) -> str:
    """The program that the first line of a file without an extension names."""
    if Path(path).suffix:
        return ""
    with open(path, "rb") as file:
        line = file.readline(200).decode(errors="replace")
    return Path(line.split()[-1]).name if line.startswith("#!") else ""


def is_c_family(path: str) -> bool:
    return path.endswith((".c", ".h", ".cc", ".cpp"))


def is_shell(path: str) -> bool:
    return path.endswith(".sh") or interpreter(path) in ("sh", "bash")


def is_python(path: str) -> bool:
    return path.endswith(".py") or interpreter(path) == "python3"


LINTERS = [
    Linter("clang-format", is_c_family, tool("clang-format", "--dry-run", "--Werror")),
    Linter("includes", lambda path: is_c_family(path) or path.endswith(".def"),
           lint_includes.check_files),
    Linter("tags", is_c_family, lint_tags.check_files),
    Linter("shellcheck", is_shell, tool("shellcheck", "--external-sources", "--format=gcc")),
    Linter("flake8", is_python, tool(sys.executable, "-m", "flake8")),
    Linter("mypy", lambda path: is_python(path) and not path.startswith("tests/"), mypy),
    Linter("eslint", lambda path: path.endswith(".js"),
           npm_tool("eslint", "eslint", "--config", "scripts/eslint.config.js")),
    Linter("tsc", lambda path: path.endswith(".js") and path.startswith("src/"), tsc),
    Linter("clang-tidy", lambda path: path.endswith(".c"), lint_tidy.check_files),
]


def all_files() -> list[str]:
    found = [path for folder in SOURCE_FOLDERS for path in Path(folder).rglob("*")]
    return sorted(str(path) for path in [*Path().glob("*.c"), *found] if path.is_file())


def run(paths: list[str]) -> Iterator[bool]:
    """Prints the findings, and yields for each linter that ran whether it passed."""
    for linter in LINTERS:
        chosen = [path for path in paths if linter.applies(path)]
        if not chosen:
            continue
        try:
            findings = linter.check(chosen)
        except FileNotFoundError as error:
            findings = [f"{error.filename} is missing: run scripts/setup.sh lint"]
        except subprocess.CalledProcessError as error:
            findings = [str(error)]
        verdict = "FAILED" if findings else "ok"
        print(*findings, f"  LINT    {linter.name}: {verdict}", sep="\n", flush=True)
        yield not findings


def main(arguments: list[str]) -> int:
    paths = [os.path.relpath(argument, ROOT) for argument in arguments]
    os.chdir(ROOT)
    for path in paths:
        if not os.path.isfile(path):
            sys.exit(f"lint: {path} is not a file")
    return 0 if all(list(run(paths or all_files()))) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
