"""The output of the programs that check their own calls: see tests/programs/unnoticed.h."""
import re

from harness import PROGRAMS


def checks_of(source):
    return re.findall(r'^\t\{ "(\w+)", check_', (PROGRAMS / source).read_text(), re.M)


def differences(output):
    """How many there were, for each check that ran."""
    lines = map(str.split, output.splitlines())
    return {name: int(count) for name, rounds, count in lines if int(rounds)}


def assert_no_difference(output, checks, errors):
    assert checks and differences(output) == dict.fromkeys(checks, 0), errors


CALLS = checks_of("unnoticed_calls.c")
TASKS = checks_of("unnoticed_tasks.c")
