"""What --via makes of a command line, and how the run on the board shows on the host."""
import json
import os
import re
import shlex
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from guests.support import device_build
from harness import PERFLET, info, perflet, run, start_perflet, wait_until
from recording.targets import ended, holds_samples, summary
from via.boards import (FOREVER, MACHINE, WHOLE_STACK, cached, folded, layers, press_ctrl_c,
                        started)

pytestmark = pytest.mark.sanitize

ARGUMENTS = [b"", b" ", b"two words", b"'", b"'\\''", b'"', b"\\", b"a\\nb", b"$(touch owned)",
             b"`touch owned`", b"; touch owned", b"$HOME", b"*", b"~", b"#", b"!!", b"%s%n", b"\n",
             b"a\nexit\n", b"\r\n", b"--via", b"-o", b"--help", b"--", "é日本".encode(),
             bytes(range(1, 256)), b"x" * 70000]
FEWEST = ["sh", "uname", "cat", "printf", "chmod", "mv", "rm", "wc"]


def shell_with_few_tools(board, name):
    if name == "busybox":
        return board.via("busybox sh", board.tools("busybox", [*FEWEST, "md5sum", "grep"]))
    tools = board.tools("toybox" if name == "mksh" else "busybox", FEWEST[1:])
    (tools / "sh").symlink_to(f"/bin/{name}")
    return board.via(name, tools)


@pytest.mark.parametrize("shell", ["busybox", "dash", "bash", "mksh"])
def test_arguments_reach_the_program_unchanged_on_a_board_with_few_tools(board, shell):
    words = [os.fsdecode(argument) for argument in ARGUMENTS]
    result = perflet("record", "--via", shell_with_few_tools(board, shell), "--",
                     "/usr/bin/printf", "%s\\0", *words, text=False)
    assert result.stdout.split(b"\0")[:-1] == ARGUMENTS
    assert not Path("owned").exists() and info("--strict")
    board.assert_is_left_clean()


@pytest.mark.parametrize("shell", ["busybox", "dash", "bash", "mksh"])
def test_outputs_that_are_written_at_once_stay_apart(board, shell):
    program = ("import os, time\nfor i in range(100): os.write(2, b'a\\\\tb\\n')\n"
               "for i in range(1000): os.write(1, b'x'); time.sleep(0.0002)")
    result = perflet("record", "-q", "--via", shell_with_few_tools(board, shell), "--",
                     "/usr/bin/python3", "-c", program)
    assert result.stdout == "x" * 1000 and result.stderr.count("a\\tb\n") == 100


def test_options_go_to_the_board_however_they_are_spelled(board):
    app = layers(board.root / "files") / "app"
    result = perflet("record", "-qoa b.data", "-NF200", f"--via={board.via()}", "--event",
                     "cpu-clock/name='x y'/u", "--user-regs=ip,sp", "--call-graph=none", app)
    assert result.stderr == ""
    samples = perflet("script", "--json", "a b.data").stdout.splitlines()
    assert 10 < len(samples) < 40 and json.loads(samples[-1])["event"] == "x y"


def test_program_has_its_own_outputs_and_no_input(board):
    noise = board.root / "noise"
    noise.write_bytes(os.urandom(300_000))
    line = f"cat; cat {noise}; printf 'a\\tb\\n\\nno end' >&2; ls /proc/$$/fd >{board.root}/fds"
    result = perflet("record", "-q", "--via", board.via(), "--", "sh", "-c", line, text=False,
                     input=b"exit\n")
    assert result.stdout == noise.read_bytes() and b"\na\tb\n\nno end" in b"\n" + result.stderr
    assert not {"3", "4", "5", "6"} & set((board.root / "fds").read_text().split())
    assert info("--strict")


@pytest.mark.parametrize("wrapping", ["2>&1", "2>/dev/null", "; echo Goodbye; exit 0"])
def test_noisy_transport_without_its_own_stderr_or_status_works(board, wrapping):
    app = layers(board.root / "files") / "app"
    Path("login").write_text(f'printf "Welcome\\n\\211PFL"; {board.via()} "$1" {wrapping}')
    line = f"seq 3000 >&2 & {app}; wait; exit 3"
    result = perflet("record", "--via", "sh login", "--", "sh", "-c", line, status=3)
    assert "".join(f"{number}\n" for number in range(1, 3001)) in result.stderr.replace(
        "started\n", "")
    assert "started\n" in result.stdout + result.stderr
    assert info("--strict")["samples"] == summary(result.stderr)[0] > 50


@pytest.mark.parametrize("words", [
    ["--", "sh", "-c", "exit 42"], ["--", "sh", "-c", "kill -KILL $$"], ["--", "/no/such"],
    ["--", "/etc/passwd"], ["-p", "4194300"], ["-p", "4194300", "--", "true"], ["-F", "x", "true"],
    ["--duration"], [], ["--user-regs=?"]], ids=" ".join)
def test_status_and_files_are_those_of_a_local_record(board, words):
    outcomes = []
    for folder, via in (("here", []), ("there", ["--via", board.via()])):
        Path(folder).mkdir()
        Path(folder, "perflet.data").write_text("earlier")
        result = perflet("record", *via, *words, cwd=folder, status=None)
        files = {path.name: (path.read_bytes()[:7], stat.S_IMODE(path.stat().st_mode))
                 for path in Path(folder).iterdir()}
        outcomes.append((result.returncode, result.stdout, files))
    assert outcomes[0] == outcomes[1]


def test_limit_ends_the_recording_of_a_process_and_leaves_it_running(board):
    app = layers(board.root / "files") / "app"
    with ended(subprocess.Popen([app, FOREVER], stdout=subprocess.PIPE)) as target:
        target.stdout.readline()
        perflet("record", "--via", board.via(), "-p", target.pid, "--duration", "0.3")
        assert WHOLE_STACK in folded() and info("--strict") and target.poll() is None
        said = perflet("record", "--via", board.via(), "-p", target.pid, "--max-size", "12K",
                       "--stack-data").stderr
        assert "stopped at the size limit of 12" in said and summary(said)[2] <= 12 * 1024


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_reaches_the_program_once(board, number):
    counter = ("import signal, sys, time; seen = []\n"
               f"signal.signal({number}, lambda *_: seen.append(1)); print('started', flush=True)\n"
               "while not seen: time.sleep(0.01)\n"
               "time.sleep(0.3); sys.exit(10 + len(seen))")
    with started("record", "--via", board.via(), "--", "/usr/bin/python3", "-Sc", counter) as job:
        os.killpg(job.pid, number)
        assert job.wait(30) == 11
    assert info("--strict")


def test_third_ctrl_c_ends_a_program_that_ignores_it(board):
    app = layers(board.root / "files") / "app"
    with started("record", "--via", board.via(), "--", "sh", "-c",
                 f"trap '' INT; exec {app} {FOREVER}") as job:
        wait_until(lambda: press_ctrl_c(job) or job.poll())
        assert job.returncode == 125 and "was interrupted" in job.stderr.read()
    board.assert_is_left_clean()


def test_killed_host_leaves_a_readable_file_and_nothing_running(board):
    app = layers(board.root / "files") / "app"
    with started("record", "--via", board.via(), "--", app, FOREVER) as job:
        wait_until(holds_samples)
        assert "another recorder" in perflet("record", "--via", "false", "-a", status=1).stderr
        job.kill()
    board.assert_is_left_clean()
    assert WHOLE_STACK in folded()


def test_transport_that_fails_and_leaves_its_outputs_open_counts_as_dropped(board):
    app = layers(board.root / "files") / "app"
    Path("login").write_text(f'echo $$ >pid; {board.via()} "$1"; exit')
    with started("record", "--via", "sh login", "--", app, FOREVER) as job:
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        assert job.wait(30) == 125 and "broke" in job.stderr.read()
    board.assert_is_left_clean()


def test_process_that_ptrace_samples_runs_on_after_a_drop(board):
    app = layers(Path("own").resolve()) / "app"
    with ended(subprocess.Popen([app, FOREVER], stdout=subprocess.DEVNULL)) as target:
        with ended(start_perflet("record", "--via", board.via(), "--sampler", "ptrace", "-p",
                                 target.pid)):
            wait_until(holds_samples)
        board.assert_is_left_clean()
        status = Path(f"/proc/{target.pid}/status").read_text()
        assert "TracerPid:\t0\n" in status and re.search(r"State:\t[RS]", status)


def test_drop_sends_the_ptrace_samplers_process_no_signal(board):
    """It may be continuing a call that its stop has cut, and ends by itself."""
    Path("kills").touch()
    Path("login").write_text(f"""{{
        echo 'kill() {{ echo "$@" >>{Path.cwd()}/kills; command kill "$@"; }}'
        cat; }} | {board.via()} "$1" """)
    app = layers(Path("own").resolve()) / "app"
    with ended(subprocess.Popen([app, FOREVER], stdout=subprocess.DEVNULL)) as target:
        with ended(start_perflet("record", "--via", "sh login", "--sampler", "ptrace", "-p",
                                 target.pid)):
            wait_until(holds_samples)
            tracer, = (pid for pid in board.processes()
                       if Path(f"/proc/{pid}/comm").read_text() == "perflet-tracer\n")
        board.assert_is_left_clean()
    sent = Path("kills").read_text().split()
    assert "-TERM" in sent and str(tracer) not in sent


def test_text_that_is_no_utf_8_stays_text_under_bash(board):
    via = "exec 2>&1; LC_ALL=C.UTF-8 " + board.via_with(sh='exec bash --posix "$@"')
    result = perflet("record", "--via", via, "printf", "caf\\351\\nsecond line\\n", text=False)
    assert b"second line\n" in result.stderr and info("--strict")


def test_full_disk_ends_the_recording_and_lets_the_command_finish(board):
    Path("small").mkdir()
    host = shlex.split(board.enter("mount -t tmpfs -o size=64k none small"))
    result = run(*host, PERFLET, "record", "--via", "sh -c", "-o", "small/perflet.data",
                 "--stack-data", "-F", "5000", "/usr/bin/python3", "-c",
                 "import asyncio, decimal, unittest, xml.dom.minidom; print('finished')")
    assert "stopped early" in result.stderr and "No space" in result.stderr
    assert result.stdout == "finished\n"


def test_daemon_that_the_program_leaves_does_not_hold_the_host_up(board):
    result = perflet("record", "--via", board.via(), "--", "sh", "-c", "sleep 600 & echo $!",
                     timeout=60)
    os.kill(int(result.stdout), signal.SIGKILL)
    assert info("--strict")


def test_pipe_gets_a_recording_that_stands_alone(board):
    via = board.with_programs()
    result = perflet("record", "--via", via, "-o", "-", "--", board.app, text=False)
    Path("piped.data").write_bytes(result.stdout)
    assert b"started\n" in result.stderr
    assert summary(result.stderr.decode())[0] == info("--strict", "piped.data")["samples"]
    assert WHOLE_STACK in folded("piped.data") and not cached()


def test_redirected_standard_output_counts_as_a_file(board):
    with open("redirected.data", "wb") as output:
        perflet("record", "--via", board.with_programs(), "-o", "-", board.app, stdout=output)
    assert WHOLE_STACK in folded("redirected.data") and len(cached()) == 3


def test_output_that_fails_ends_the_recording(board):
    app = layers(board.root / "files") / "app"
    with ended(subprocess.Popen([app, FOREVER], stdout=subprocess.DEVNULL)) as target:
        with ended(start_perflet("record", "--via", board.via(), "-p", target.pid, "-o", "-",
                                 stdout=subprocess.PIPE)) as job:
            job.stdout.close()
            assert job.wait(30) == 0 and "stopped early" in job.stderr.read()
    assert "cannot write" in perflet("record", "--via", "touch connected", "-o", "no/such",
                                     "true", status=125).stderr
    assert not Path("connected").exists()


def test_top_names_functions_that_only_the_board_has(board):
    table = perflet("top", "--via", board.with_programs(), "--sort", "symbol", "-F", "500", "--",
                    board.app).stdout
    assert "leaf" in table and "libleaf" not in table
    assert "one FILE" in perflet("top", "--via", board.via(), "some.data", status=2).stderr


def test_commands_that_only_print_run_on_the_board(board):
    assert (perflet("list", "--via", board.via(), "--json", "*clock").stdout ==
            perflet("list", "--json", "*clock").stdout)
    assert json.loads(perflet("doctor", "--via", board.via(), "--json").stdout)
    counts = perflet("stat", "--via", board.via(), "-x,", "-e", "page-faults:u", "sh", "-c",
                     "exit 4", status=4).stdout
    assert int(counts.split(",")[0]) > 0
    board.assert_is_left_clean()


@pytest.mark.parametrize("words, cause", [
    (["keep", "start", "k", "-a"], "keep does not take --via"),
    (["boot"], "boot does not take --via"),
    (["report"], "report does not take --via"),
    (["record", "--armor", "-a"], "leave out --armor"),
    (["stat", "-o", "counts", "-a"], "would be left on the board"),
    (["top", "--limit", "many"], "--limit"),
    (["record", "--via", " ", "-a"], "needs a command"),
    (["record", "--via", "false; ", "true"], "needs a command")])
def test_what_cannot_work_is_refused_before_connecting(words, cause):
    assert cause in perflet(words[0], "--via", "touch connected", *words[1:], status=2).stderr
    assert not list(Path().iterdir())


def test_device_build_says_that_it_needs_a_full_build():
    said = run(device_build(MACHINE), "record", "--via", "sh -c", "true", status=2).stderr
    assert "--via: needs a full build" in said
