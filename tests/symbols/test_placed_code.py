"""Code that is not where a plain mapping of its file puts it."""
import pytest

from harness import build_program, symbols
from symbol_support import decode, record


@pytest.mark.parametrize("flag", ["-no-pie", "-pie", "-static"])
def test_program_that_maps_its_own_file_again(flag):
    record(build_program("symbols/twice.c", flag))
    inside = [sample for sample in decode()[0] if symbols(sample)[0] == "far_work"]
    assert len(inside) >= 40
    assert {(symbols(s)[1], symbols(s)[-1], s["stack_end"]) for s in inside} == {
        ("main", "_start", "complete")}
