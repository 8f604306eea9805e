"""scripts/cached-link.sh, through which the tests' device builds are linked."""
import os
from pathlib import Path

import pytest

from harness import ROOT, run

# It counts its links, warns, and joins the input and the script.
COMPILER = """#!/bin/sh
case $1 in
--version) exec cat version ;;
-print-prog-name=ld) exec echo true ;;
esac
echo >>links
echo warning >&2
cat "$1" script >"$3"
"""


def link(name="input", status=0, **environment):
    """The output, and how many links have really run."""
    Path("output").unlink(missing_ok=True)
    settings = os.environ | {"PERFLET_CACHE": "shared", "CCACHE_DISABLE": "", **environment}
    result = run(ROOT / "scripts/cached-link.sh", "output", "script", "./cc", "./cc", name,
                 "-o", "output", env=settings, status=status)
    assert result.stderr.startswith("warning\n")
    return Path("output").read_text(), Path("links").read_text().count("\n")


@pytest.fixture(autouse=True)
def files(scratch_folder):
    for name, text in {"cc": COMPILER, "version": "1", "input": "a", "script": "b"}.items():
        Path(name).write_text(text)
    Path("cc").chmod(0o755)


def test_same_inputs_are_linked_once_unless_the_cache_is_off():
    assert [link(), link(), link(CCACHE_DISABLE="1")] == [("ab", 1), ("ab", 1), ("ab", 2)]


@pytest.mark.parametrize("changed, output", [("input", "xb"), ("script", "ax"), ("version", "ab")])
def test_a_change_links_again(changed, output):
    link()
    Path(changed).write_text("x")
    assert link() == (output, 2)


def test_a_failure_is_not_kept():
    assert [link("absent", status=1)[1] for _ in range(2)] == [1, 2]
