"""`top` on a terminal, with samples that each test chooses and sends when it likes."""
import contextlib
import fcntl
import os
import re
import resource
import signal
import struct
import subprocess
import termios
from pathlib import Path

import pytest

import harness
from harness import perflet, run, wait_until
from made_up import HOSTILE, Recording, feature_text, hostile, make_module, simple, words
from terminal import Terminal

pytestmark = pytest.mark.sleeps

UP, DOWN, RIGHT, LEFT = (f"\033[{letter}" for letter in "ABCD")
HOME, END, PAGE_UP, PAGE_DOWN, ESCAPE = "\033[H", "\033[F", "\033[5~", "\033[6~", "\033"
ENTERED, LEFT_SCREEN = "\033[?1049h", "\033[?1049l"
MANY = [f"f{number:02}" for number in range(60)]

HOT_LINE = "sum += i * i / (sum | 1);"
PROGRAM = "".join(f"{line}\n" for line in [
    "volatile unsigned long sink;",
    "__attribute__((noinline)) void work(void) {",
    "    unsigned long sum = sink;",
    *(f"    sink = {number};" for number in range(40)),
    "    for (unsigned long i = 0; i < 1000000; i++)",
    f"        {HOT_LINE}",
    "    sink = sum;",
    "}",
    "int main(void) { for (;;) work(); }"])


class Top(Terminal):
    def until(self, holds):
        """Waits for a screen of which this holds, and gives its lines."""
        try:
            return wait_until(lambda: holds(lines := self.screen()) and lines)
        except AssertionError:
            print("\n".join(self.screen()))
            raise

    def shows(self, pattern, keys=""):
        self.type(keys)
        return self.until(lambda lines: re.search(pattern, "\n".join(lines), re.M))

    def selects(self, name, keys=""):
        return self.shows(rf"^> .* {re.escape(name)}$", keys)

    def assert_given_back(self):
        text = self.read()
        assert self.modes() == self.modes_before
        assert text.rindex(LEFT_SCREEN) > text.rindex(ENTERED)
        assert text.rindex("\033[?25h") > text.rindex("\033[?25l")


def rows(lines):
    return [line[2:].split() for line in lines[3:-1] if line]


def browse(recording, *arguments, **options):
    return Top("top", "--browse", *arguments, recording.write(), **options)


def ranked():
    """Sixty functions, each with fewer samples than the one before."""
    recording = Recording()
    for number, name in enumerate(MANY):
        recording.add([name], 100 - number)
    return recording


class Stream(Recording):
    """A perf.data in a pipe, which stays open."""

    def __init__(self, names):
        super().__init__()
        self.module = Path("libapp.so").resolve()
        self.offsets = make_module(self.module, names)
        self.output, self.input = os.pipe()
        self.sent = 0
        self.put(b"PERFILE2" + words(16) + self.record(64, self.attribute("cpu-clock") + words(1)) +
                 self.record(80, words(6) + feature_text(b"x86_64")))

    @staticmethod
    def record(kind, body=b""):
        return struct.pack("<IHH", kind, 0, 8 + len(body)) + body

    def put(self, data):
        assert os.write(self.input, data) == len(data)

    def send(self, stack, count, **thread):
        records = list(self.add(stack, count, **thread).records(self.module, self.offsets))
        self.put(b"".join(records[self.sent:]) + self.record(68) * 4)  # ends of rounds
        self.sent = len(records)

    def close(self):
        os.close(self.input)
        self.input = None


@contextlib.contextmanager
def live(*names, delay="50ms", sort="module,symbol", **options):
    stream = Stream(names)
    try:
        with Top("top", "--delay", delay, "--sort", sort, "-", stdin=stream.output,
                 **options) as top:
            top.shows("No samples yet")
            yield top, stream
    finally:
        os.close(stream.output)
        if stream.input:
            stream.close()


@pytest.mark.sanitize
def test_keys_move_through_more_rows_than_a_screen_has():
    with browse(ranked()) as top:
        assert [row[-1] for row in rows(top.selects("f00"))] == MANY[:20]
        for keys, name in [(DOWN, "f01"), ("j", "f02"), ("\033OB", "f03"), (UP, "f02"),
                           ("k", "f01"), (PAGE_DOWN, "f21"), (PAGE_DOWN * 2, "f59"),
                           (PAGE_UP, "f39"), (HOME, "f00"), (END + DOWN, "f59"),
                           ("\033[1~" + UP, "f00"), ("\033[4~", "f59"),
                           ("g\033[1;5B\033[15~\033[200~", "f01")]:
            top.selects(name, keys)
        lines = top.selects("f25", "j" * 24)
        assert [row[-1] for row in rows(lines)] == MANY[6:26] and lines[-1].startswith("26/60")
        top.type("q")
        assert " f00\n" in top.finish().rpartition(LEFT_SCREEN)[2]
        top.assert_given_back()


@pytest.mark.sanitize
def test_callers_and_callees_have_their_shares_and_lead_on():
    def calls(name, keys):
        lines = top.shows(f"callers and callees of {name} ", keys)
        return [(row[0], row[1], int(row[2]), row[-1]) for row in rows(lines)]

    with browse(simple()) as top:
        top.selects("read")
        assert calls("read", "\r") == [("caller", "50.00%", 50, "parse"),
                                       ("caller", "15.00%", 15, "draw"),
                                       ("itself", "65.00%", 65, "read")]
        assert calls("draw", "jc") == [("caller", "40.00%", 40, "main"),
                                       ("itself", "40.00%", 40, "draw"),
                                       ("callee", "15.00%", 15, "read")]
        assert calls("main", RIGHT)[1:] == [("callee", "60.00%", 60, "parse"),
                                            ("callee", "40.00%", 40, "draw")]
        calls("draw", LEFT)
        calls("read", ESCAPE)
        top.selects("draw")
        top.shows("^cpu-clock: 100 samples", ESCAPE)
        calls("read", "c" + "cGc" * 100)  # between read and parse, deeper than pages are kept
        top.shows("^cpu-clock: 100 samples", "h" * 64)


@pytest.mark.sanitize
def test_help_lists_the_keys_and_scrolls_in_a_small_window():
    with browse(simple(), rows=10) as top:
        top.selects("draw", "j")
        assert "quit" not in "".join(top.shows("annotate the row", "?")[1:])
        top.shows("Ctrl-C +quit", PAGE_DOWN + "j")
        top.selects("draw", "?")


@pytest.mark.sanitize
def test_a_row_without_a_symbol_opens_its_functions():
    recording = Recording().add("main parse", 30, comm="one").add("main read", 20, comm="one")
    with browse(recording.add("main draw", 10, comm="two", pid=11), "--sort", "comm") as top:
        top.selects("one")
        assert [(row[0], row[-1]) for row in rows(top.shows("functions of one", "\r"))] == \
            [("50.00%", "parse"), ("33.33%", "read"), ("0.00%", "main")]
        assert [row[-1] for row in rows(top.shows("callees of main", "G\r"))] == \
            ["main", "parse", "read"]
        top.shows("code, in all threads, of draw$", "hhja")


@pytest.mark.sanitize
def test_a_sort_with_no_room_for_symbols_says_so():
    with browse(simple(), "--sort", "comm,pid,tid,cpu,module,line,file,fetch.x") as top:
        top.shows("no room left for symbols", "\r")


@pytest.mark.sanitize
def test_tab_goes_through_the_events():
    recording = Recording(["cpu-clock", "page-faults"]).add("main spin", 3)
    with browse(recording.add("main touch", 2, event=1)) as top:
        assert "cpu-clock: 3 samples; event 1 of 2" in top.selects("spin")[1]
        assert "page-faults: 2 samples; event 2 of 2" in top.selects("touch", "\t")[1]
        top.shows("page-faults: code, in all threads, of touch", "a")
        top.shows("cpu-clock: code(.|\n)*Self: 0 samples", "\033[Z")


@pytest.mark.sanitize
def test_hostile_names_stay_text_on_every_page():
    with browse(hostile(), "--sort", "comm,symbol", columns=120, rows=30,
                environment={"NO_COLOR": "1"}) as top:
        lines = top.shows(r"two\\x0alines")
        assert len(rows(lines)) == 2 * len(HOSTILE)
        place = next(number for number, line in enumerate(lines[3:]) if line.endswith("[31mred"))
        top.shows(r"callees of \\x1b\[31mred", "j" * place + "c")
        top.shows(r"of \\x1b\[31mred$(.|\n)*Self: 1 sample", "jag")
        top.type("q")
        assert not re.search(r"\033\[[\d;]*m", top.finish())
        top.output.decode()


@pytest.mark.sanitize
@pytest.mark.parametrize("size", [(0, 0), (50, 8)], ids=["none", "small"])
def test_it_fits_the_terminal_and_follows_a_new_size(size):
    def fits(columns, height):
        return top.until(lambda lines: len(lines) == height and max(map(len, lines)) <= columns)

    with browse(ranked().add(["x" * 200], 500), columns=size[0], rows=size[1]) as top:
        fits(*size if size[0] else (80, 24))
        top.selects("f59", END)
        top.resize(100, 40)
        assert rows(fits(100, 40))[-1][-1] == "f59"
        top.resize(3, 2)
        top.type("a?hhc")
        top.until(lambda lines: len(lines) == 2)
        top.resize(80, 24)
        top.shows("callers and callees of f59")


@pytest.mark.sanitize
def test_the_selection_follows_its_row_while_the_order_changes():
    with live("first", "second", "third") as (top, stream):
        stream.send("first", 30)
        stream.send("second", 20)
        stream.send("third", 1)
        top.shows("^cpu-clock: 51 samples")
        top.selects("third", "jj")
        stream.send("third", 200)
        lines = top.shows("^cpu-clock: 251 samples")
        assert re.match("> .* third$", lines[3]) and lines[-1].startswith("1/3")


@pytest.mark.sanitize
def test_a_pause_holds_the_figures_and_counts_what_it_leaves_out():
    with live("early", "late") as (top, stream):
        stream.send("early", 10)
        top.selects("early")
        top.shows("^Paused: 10 samples", "p")
        stream.send("late", 7)
        wait_until(lambda: top.type("\f") or "7 left out" in top.screen()[0])
        assert "late" not in top.read()
        top.shows("^10 samples", "p")
        stream.send("late", 2)
        lines = top.shows("^12 samples.* 7 left out(.|\n)* late")
        assert {row[-1]: row[2] for row in rows(lines)} == {"early": "10", "late": "2"}


@pytest.mark.sanitize
def test_many_processes_restart_the_counts_behind_the_table_and_it_says_so():
    """Each has 60 rows and 59 calls, so 2,200 pass the bound of 250,000."""
    with live(*MANY, sort="pid", delay="200ms") as (top, stream):
        stream.send(MANY, 3)
        top.selects("10")
        top.shows("^cpu-clock: functions of 10$", "c")
        for first in range(100, 2300, 50):
            for pid in range(first, first + 49):
                stream.add(MANY, pid=pid)
            stream.send(MANY, 1, pid=first + 49)
            top.read()
        top.shows("^2203 samples.*\ncpu-clock, recounted")
        stream.send(MANY, 2)
        assert rows(top.shows("^2205 samples(.|\n)* f59$"))[0][2] == "2"
        top.shows("^> .* 5 +10$", "h")


@pytest.mark.sanitize
def test_keys_need_no_samples_and_may_come_a_byte_at_a_time():
    def unread():
        return struct.unpack("i", fcntl.ioctl(top.slave, termios.FIONREAD, bytes(4)))[0]

    with live("first", "second", delay="1000s") as (top, stream):
        top.shows("^Keys", "\rajG?")
        top.shows("No samples yet", ESCAPE)
        stream.add("first", 3).send("second", 2)
        top.selects("first")
        top.shows("^cpu-clock: 5 samples", "pp")
        for name, sequence in ("second", DOWN), ("first", PAGE_UP):
            for byte in sequence:
                top.type(byte)
                wait_until(lambda: top.read() and not unread())
            top.selects(name)


@pytest.mark.sanitize
@pytest.mark.parametrize("keys", ["", "c"], ids=["untouched", "in use"])
def test_the_end_of_the_input_takes_the_screen_only_if_it_is_not_in_use(keys):
    with live("main", "work") as (top, stream):
        stream.send("main work", 5)
        top.selects("work")
        top.selects("main" if keys else "work", keys)
        stream.close()
        if keys:
            top.shows("^Ended: 5 samples")
            top.selects("work", LEFT)
            top.type("q")
        assert " work\n" in top.finish().rpartition(LEFT_SCREEN)[2]
        top.assert_given_back()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGSEGV", "SIGABRT"])
def test_a_signal_gives_the_terminal_back(name):
    number = getattr(signal, name)

    def prepare():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(number, signal.SIG_DFL)

    with live("work", preexec_fn=prepare) as (top, _):
        assert top.modes() != top.modes_before
        top.process.send_signal(number)
        top.finish(0 if name in ("SIGINT", "SIGTERM", "SIGHUP") else -number)
        top.assert_given_back()


def test_ctrl_z_gives_the_terminal_back_until_fg(monkeypatch):
    def control_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)

    job = f"'{harness.PERFLET}' top --browse {simple().write()}"
    monkeypatch.setattr("harness.PERFLET", "/bin/sh")
    with Top("-mc", f"{job}; bg; echo in the background; read line; fg",
             preexec_fn=control_terminal) as top:
        top.selects("draw", "j")
        top.type("\032")
        wait_until(lambda: "in the background" in top.read())
        top.assert_given_back()
        top.type("\n")
        wait_until(lambda: top.read().count(ENTERED) == 2)
        top.selects("parse", "j")
        top.type("q")
        top.finish()
        top.assert_given_back()


def test_a_dumb_terminal_gets_what_a_pipe_gets():
    name = simple().write()
    with open(name) as data, Terminal("top", "-", stdin=data, environment={"TERM": "dumb"}) as top:
        assert top.finish() == perflet("top", name).stdout
    assert "needs a terminal" in perflet("top", "--browse", name, status=2).stderr


@pytest.mark.parametrize("via", [[], ["--via", "sh -c"]], ids=["here", "via"])
def test_annotation_opens_at_the_hottest_place_of_a_running_program(via):
    Path("built").mkdir()
    Path("built/app.c").write_text(PROGRAM)
    run("gcc", "-O1", "-g", "built/app.c", "-o", "app")
    Path("built").rename("moved")
    with Top("top", *via, "--delay", "100ms", "--source-dir", "moved", "--sysroot", "/", "--",
             Path("app").resolve(), columns=100) as top:
        try:
            top.shows(r"^> .* \d{3,} +app +work$")
            lines = top.shows(r"Samples +Instructions(.|\n)*^> +[\d.]+% ", "a")
            shares = {line: float(share[1]) for line in lines[3:-1]
                      if (share := re.match(r".. *([\d.]+)% ", line))}
            assert max(shares, key=shares.get).startswith(">") and "div" in "".join(lines)
            top.shows(rf"^> +[\d.]+% .* 45 +{re.escape(HOT_LINE)}", "s")
            top.shows("^> work in app", HOME)
            top.selects("main", "c")
        finally:
            top.type("q")
        top.finish()
        top.assert_given_back()


def test_n_goes_through_the_places_by_their_heat():
    recording = Recording().add("b", 5).add("a", 9).add("c", 2)
    module = Path("libapp.so").resolve()
    start = make_module(module, ["work"])["work"] - 4  # samples fall 4 bytes past an offset
    recording.write(module=module, offsets={"a": start + 6, "b": start + 2, "c": start + 12})
    with Top("top", "--browse", "perflet.data") as top:
        for keys, samples in ("a", 9), ("n", 5), ("n", 2), ("n", 9), ("N", 2):
            top.shows(rf"^> +[\d.]+% +{samples} ", keys)


def test_a_command_that_reads_its_input_takes_no_keys():
    with Top("top", "--", "sh", "-c", "test -t 0 || touch no-terminal; exec cat") as top:
        try:
            wait_until(Path("no-terminal").exists)
            top.shows("^Keys", "?")
        finally:
            top.type("q")
        top.finish()
    reader = ["top", "--", "sh", "-c", "cat >copy"]
    with Terminal(*reader, stdin=subprocess.PIPE) as top:
        top.process.communicate("words")
        top.finish()
    assert Path("copy").read_text() == "words"
