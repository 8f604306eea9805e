"""--via against a board that lies."""
import shlex
import sys
from pathlib import Path

import pytest

from harness import perflet
from via.boards import press_ctrl_c, started

pytestmark = pytest.mark.sanitize


@pytest.fixture(autouse=True)
def prepared(board):
    perflet("record", "-o", "prepared.data", "true")
    return Path("prepared.data").read_bytes()


def hostile(deed):
    board = Path(__file__).with_name("hostile_board.py")
    return shlex.join([sys.executable, "-S", str(board), deed])


@pytest.mark.parametrize("deed", ["escapes", "trickle"])
def test_messages_cannot_steer_the_terminal(prepared, deed):
    result = perflet("record", "--via", hostile(deed), "-p", "1")
    shown = r"\x1b]0;owned\x07\x1b[2J\x9b1m\xe2\x80\xae"
    assert result.stderr.startswith(f"{shown}é日\n{shown}ü\n") and result.stdout == ""
    assert Path("perflet.data").read_bytes() == prepared


@pytest.mark.parametrize("deed, cause", [
    ("path", "no build for the board"), ("greed", "found no folder"),
    ("garbage", "is no recording"), ("nothing", "sent no recording"), ("long line", "broke")])
def test_nonsense_is_refused_and_costs_no_earlier_recording(deed, cause):
    Path("perflet.data").write_text("earlier")
    said = perflet("record", "--via", hostile(deed), "-p", "1", status=1).stderr
    assert cause in said and "\x1b" not in said
    assert [path.read_text() for path in Path().glob("*perflet*")] == ["earlier"]


def test_host_holds_the_board_to_the_size_limit():
    said = perflet("record", "--via", hostile("flood"), "-p", "1", "--max-size", "1M", status=1)
    assert "more than --max-size" in said.stderr and Path("perflet.data").stat().st_size <= 1 << 20


def test_damaged_recording_is_kept_with_a_warning():
    assert "cut short" in perflet("record", "--via", hostile("damage"), "-p", "1").stderr


@pytest.mark.sleeps
def test_ctrl_c_gives_up_on_a_board_that_has_fallen_silent(prepared):
    with started("record", "--via", hostile("silence"), "true") as job:
        press_ctrl_c(job)
        assert job.wait(60) == 125 and "does not answer" in job.stderr.read()
    assert Path("perflet.data").read_bytes() == prepared
