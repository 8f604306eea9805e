"""`make test` counts a skip as a failure unless scripts/skips.py allows its reason."""
import importlib.util
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, run
from idle_queue import Result

PYTHON_TESTS = """
import pytest

def test_passes(): pass
def test_allowed(): pytest.skip("it needs root")
def test_excuse(): pytest.skip("the recorder failed")
def test_longer_excuse(): pytest.skip("it needs root, or the recorder failed")
def test_missing_program(): pytest.skip("perf is not installed")
def test_expected_failure(): pytest.xfail("it needs root")

@pytest.mark.skipif(True, reason="it needs two CPUs")
def test_allowed_by_mark(): pass

@pytest.mark.skip
def test_no_reason(): pass
"""
UNIT_TESTS = r"""
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>

static void test_passes(void **state) { print_message("it needs root\n"); }
static void test_no_reason(void **state) { skip(); }
static void test_allowed(void **state) { print_message("it needs root\n"); skip(); }
static void test_excuse(void **state) { print_message("the writer failed\n"); skip(); }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_passes), cmocka_unit_test(test_no_reason),
        cmocka_unit_test(test_allowed), cmocka_unit_test(test_excuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


@pytest.fixture
def runner():
    """scripts/test.py, whose name Python's own library has too."""
    spec = importlib.util.spec_from_file_location("runner", ROOT / "scripts" / "test.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def failed(tally):
    return {failure.split(": skipped")[0].split("test_")[-1] for failure in tally.failures}


def test_pytest_skip_fails_unless_its_reason_is_listed(runner):
    Path("test_made.py").write_text(PYTHON_TESTS)
    tally = runner.Tally()
    runner.pytest(tally, Path("report.xml"), "-n0", "test_made.py")
    assert (tally.passed, tally.skipped) == (1, 2)
    assert failed(tally) == {"excuse", "longer_excuse", "missing_program", "expected_failure",
                             "no_reason"}


@pytest.mark.parametrize("text", [
    "", "import pytest\npytest.skip('broken', allow_module_level=True)\ndef test_it(): pass\n",
], ids=["no tests", "whole file"])
def test_pytest_that_runs_nothing_fails(runner, text):
    Path("test_made.py").write_text(text)
    tally = runner.Tally()
    runner.pytest(tally, Path("report.xml"), "-n0", "test_made.py")
    assert tally.failures and not tally.skipped


@pytest.mark.parametrize("succeeded, last, passed, failures", [
    (True, "  LINT    clang-tidy: ok", 2, []),
    (False, "a.c:1: wrong\n  LINT    clang-tidy: FAILED", 1, ["clang-tidy"]),
    (False, "Traceback", 1, ["make lint"])])
def test_each_linter_counts_and_so_does_a_crash(runner, succeeded, last, passed, failures):
    tally = runner.Tally()
    runner.count_linters(tally, Result(succeeded, f"  LINT    tags: ok\n{last}\n"))
    assert (tally.passed, tally.failures) == (passed, failures)


def test_cmocka_skip_fails_unless_it_prints_a_listed_reason(runner):
    run("gcc", "-xc", "-", "-o", "unit", "-lcmocka", input=UNIT_TESTS)
    tally = runner.Tally()
    runner.count_cmocka(tally, "unit", 0, run("./unit", stderr=subprocess.STDOUT).stdout)
    assert (tally.passed, tally.skipped, failed(tally)) == (1, 1, {"no_reason", "excuse"})
