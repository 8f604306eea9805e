"""The flags of `perf stat`, against perf's own output on the same kind of run."""
import calendar
import json
import os
import re
import resource
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from harness import PERFLET, build_program, need_program, need_tool, perflet, run, wait_until
from needs import needs_root
from tracing.event_support import known_counts, make_sysfs, stat, with_tracefs

WRITE = "syscalls:sys_enter_write"
GETPPID = "syscalls:sys_enter_getppid"
ABSENT = "software/config=999/"
PLAIN = {**os.environ, "LC_ALL": "C", "PERF_CONFIG": "/dev/null"}


def new_perf():
    return need_tool("linux-perf") / "bin" / "perf"


def old_perf():
    """perf 6.1 derives figures for any event, and 7.2 only for its default ones."""
    return need_program("perf")


def columns(text, separator=","):
    return [[field.strip() for field in line.split(separator)] for line in text.splitlines()
            if line and not line.startswith("#")]


def output(tool, *arguments, before=(), **options):
    """What either tool writes to a file."""
    run(*before, tool, "stat", "-o", "counts", *arguments, env=PLAIN, **options)
    return Path("counts").read_text()


def traced(tool, *arguments, **options):
    return output(tool, *arguments, before=with_tracefs(), **options)


def with_pmu(tool, *arguments):
    return output(tool, *arguments, before=[build_program("pretend_pmu.c")])


def shapes(rows):
    """Each number becomes its form: 0.00 for 12.34."""
    return [[re.sub(r"\d", "0", re.sub(r"^\d+", "0", field)) if field[:1].isdigit() else field
             for field in row] for row in rows]


def figure(row):
    """The derived figure and its unit, with K, M or G multiplied out."""
    prefix, unit = re.fullmatch(r"([KMG](?=/))?(.*)", row[-1]).groups()
    return row[-2] and float(row[-2]) * 1000 ** " KMG".index(prefix or " "), unit


def growing_work():
    """Makes 100, 200, 300... calls of getppid() in successive runs, beside the shell's one."""
    Path("runs").write_text("")
    return ["sh", "-c", f"echo >>runs; exec {known_counts()} calls $(wc -l <runs)00"]


def runs():
    return len(Path("runs").read_text())


@needs_root
@pytest.mark.parametrize("flags, separator", [
    (["-x,"], ","), (["-x", ";"], ";"), (["--field-separator", r"\t"], "\t"),
    (["--field-separator=::", "-r2"], "::"), (["-x,", "-I", "100000"], ","),
    (["-x,", "-I", "100000", "-r", "2"], ",")])
def test_columns_are_perfs(flags, separator):
    arguments = [*flags, "-e", f"{{{WRITE},{GETPPID}}},task-clock,{ABSENT}",
                 known_counts(), "calls", 7]
    ours = columns(traced(PERFLET, *arguments), separator)
    # With -I, perf prints nothing if the command has ended before it first looks.
    theirs = wait_until(lambda: columns(traced(new_perf(), *arguments), separator))
    assert [row[:-2] for row in shapes(ours[:4])] == [row[:-2] for row in shapes(theirs[:4])]
    assert ours[0]["-I" in flags] == theirs[0]["-I" in flags] == "7"
    assert ours[3][-2:] == ["", ""] and ours[2][-1] == "CPUs utilized"


def test_columns_on_stdout_are_not_mixed_with_the_commands_output():
    result = perflet("stat", "-x,", "-e", "faults", "echo", "hello")
    assert len(columns(result.stdout)) == 1 and result.stderr.endswith("hello\n")
    for flag in "-x,", "--json":
        assert perflet("stat", flag, "-o", "counts", "echo", "hello").stdout == "hello\n"


def test_line_that_collects_stderr_is_told_how_to_get_what_perf_gives_it():
    def collected(tool, *flags):
        return run("sh", "-c", '"$@" -x, -e faults true 2>&1 >/dev/null', "sh", tool, "stat",
                   *flags).stdout

    assert "--log-fd 2" in collected(PERFLET)
    assert shapes(columns(collected(PERFLET, "--log-fd", 2))) == \
        shapes(columns(collected(new_perf()))) != []
    assert collected(PERFLET, "-o", "counts") == ""
    assert "--log-fd" not in perflet("stat", "-x,", "-e", "faults", "true").stderr


@pytest.mark.parametrize("flags", [
    [], ["-d"], ["-dd"], ["--detailed", "-dd"], ["-dddd"], ["-d", "-e", "cpu-clock"],
    ["-I", 100000, "-e", "cycles,instructions,task-clock"],
    ["-e", "cpu-clock,cache-misses,cache-references,stalled-cycles-backend,cycles,ref-cycles"],
    ["-e", "stalled-cycles-frontend,cycles,branch-misses,bus-cycles,faults,dTLB-load-misses"],
    ["-e", "cycles:u,instructions:k,instructions:u,branches:k,branch-misses:u"]])
def test_events_and_their_derived_figures_are_perfs(flags):
    work = ["-x,", *flags, known_counts(), "calls", 20000]
    ours, theirs = (columns(with_pmu(tool, *work)) for tool in (PERFLET, old_perf()))
    assert len(ours) == len(theirs) > 0
    for our, their in zip(ours, theirs):
        assert our[-5] == their[-5] and (our[-7][0] == "<") == (their[-7][0] == "<")
        assert float(our[-3]) == pytest.approx(float(their[-3]), abs=1)
        assert figure(our)[1] == figure(their)[1], our
        if not re.search("clock|switches|migrations|faults", our[-5]):
            assert figure(our)[0] == pytest.approx(figure(their)[0], rel=0.01), our


@pytest.mark.parametrize("clock", ["task-clock", "cpu-clock"])
@pytest.mark.parametrize("tool", [old_perf, lambda: PERFLET], ids=["perf", "perflet"])
def test_rates_are_for_the_time_on_a_cpu(tool, clock):
    text = output(tool(), "-e", f"faults,{clock}", "sleep", 0.1)
    faults, *rate = re.search(r"(\d+) +faults\S* +# +(\S+) (\S+)", text).groups()
    busy, cpus = map(float, re.search(r"(\S+) msec .*# +(\S+) CPUs utilized", text).groups())
    elapsed = float(re.search(r"(\S+) seconds time elapsed", text)[1])
    assert figure(rate)[0] == pytest.approx(int(faults) / busy * 1000, rel=0.05)
    assert cpus == pytest.approx(busy / 1000 / elapsed, abs=0.001)
    assert "#" not in output(tool(), "-e", "faults", "true").split("\n", 1)[1]


@pytest.mark.parametrize("flags", [["-I", 30], ["-r", 3]])
def test_rates_are_of_the_same_interval_or_of_the_means(flags):
    rows = columns(output(PERFLET, "-x,", *flags, "-e", "task-clock,faults", "sh", "-c",
                          "sleep 0.07; sleep 0.01"))
    pairs = [pair for pair in zip(rows[::2], rows[1::2]) if pair[1][-1]]
    assert pairs
    for clock, faults in pairs:
        count = int(faults["-I" in flags])
        assert figure(faults)[0] == pytest.approx(count / int(clock[-4]) * 1e9, rel=0.02)


def test_kinds_of_core_are_not_divided_by_each_other(monkeypatch):
    cpus = sorted(os.sched_getaffinity(0))
    monkeypatch.setitem(PLAIN, "PERFLET_SYSFS", make_sysfs("sys", {
        "big": {"type": 100, "cpus": cpus[0]}, "little": {"type": 101, "cpus": cpus[-1]}}))
    events = "cycles,instructions,big/instructions/,little/branches/,big/branch-misses/"
    rows = columns(with_pmu(PERFLET, "-x,", "-e", events, "taskset", "-c", cpus[0],
                            known_counts(), "calls", 20000))
    assert [figure(row)[0] for row in rows] == ["", pytest.approx(1.5, abs=0.02), "", "", ""]


@pytest.mark.sanitize
@needs_root
def test_repeat_gives_perfs_mean_and_error():
    def summary(tool, *flags):
        return traced(tool, *flags, "-e", GETPPID, *growing_work())

    counts = [101, 201, 301, 401, 501]
    error = 100 * statistics.stdev(counts) / len(counts) ** 0.5 / 301
    for tool in new_perf(), PERFLET:
        [row] = columns(summary(tool, "-x,", "-r", 5))
        assert row[:4] == ["301", "", GETPPID, f"{error:.2f}%"]
        text = summary(tool, "--repeat=5")
        assert re.search(rf" 301 +{GETPPID} +\( \+- {error:.2f}% \)", text) and "(5 runs)" in text
        mean, spread, percent = map(float, re.search(
            r"(\S+) \+- (\S+) seconds time elapsed +\( \+- *(\S+)% \)", text).groups())
        assert spread == pytest.approx(mean * percent / 100, rel=0.01, abs=2e-6)
        assert shapes(columns(summary(tool, "-x,", "-r", 1))) == [
            ["0", "", GETPPID, "0", "0.00", "", ""]]
    [row] = json.loads(summary(PERFLET, "-j", "-r", 5))
    assert (row["count"], row["runs"], row["error_percent"]) == (301, 5, round(error, 2))


@pytest.mark.parametrize("ending, status, count", [
    ("exit $(wc -l <runs)", 3, 3), ("exit 130", 130, 3), ("test $(wc -l <runs) != 1", 0, 3),
    ("test $(wc -l <runs) = 1 || kill $$", 143, 2)])
def test_repeat_ends_as_in_perf(ending, status, count):
    for tool in new_perf(), PERFLET:
        Path("runs").write_text("")
        text = output(tool, "-r3", "-x,", "-e", "faults", "sh", "-c", f"echo >>runs; {ending}",
                      status=status)
        assert (runs(), len(columns(text))) == (count, 1)


def test_command_that_vanishes_leaves_the_runs_so_far():
    Path("once").write_text("#!/bin/sh\nrm once\n")
    os.chmod("once", 0o755)
    assert stat("-r", 3, "-e", "faults", "./once", status=127)[0]["runs"] == 1


@pytest.mark.parametrize("repeat", [0, 9])
def test_interrupt_ends_the_series_with_its_whole_runs(repeat):
    def interrupted(tool, *flags):
        Path("runs").write_text("")
        work = "echo >>runs; test $(wc -l <runs) != 3 || { echo >>runs; exec sleep 100; }"
        with subprocess.Popen([tool, "stat", "-o", "counts", *flags, "-r", str(repeat), "-e",
                               "faults", "sh", "-c", work], start_new_session=True,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
                              ) as process:
            wait_until(lambda: runs() == 4)
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(30) in (130, -signal.SIGINT) and runs() == 4
        return Path("counts").read_text()

    theirs = columns(interrupted(new_perf(), "-x,"))
    assert shapes(columns(interrupted(PERFLET, "-x,")))[:2] == shapes(theirs)[:2]
    rows = json.loads(interrupted(PERFLET, "--json"))
    assert [row.get("runs") for row in rows] == ([2] if repeat else [None] * 3)


def test_each_run_inherits_what_perflet_did_and_no_more():
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    command = ["sh", "-c", "ulimit -n; ls /proc/self/fd; grep SigIgn /proc/self/status"]
    alone = run(*command, preexec_fn=few_descriptors).stdout
    assert perflet("stat", "-r3", "-o", "counts", "-e", ",".join(["faults"] * 40), *command,
                   preexec_fn=few_descriptors).stdout == alone * 3


def test_output_file_is_replaced_or_added_to_as_in_perf():
    def lines(tool):
        Path("counts").write_text("old\n" * 100)
        output(tool, "-x,", "-e", "faults", "true")
        text = output(tool, "-x,", "--append", "-e", "cs", "true")
        return shapes(columns(re.sub("# (started on) .*", r"\1", text).replace("\n\n", "\n-\n")))

    before = int(time.time())
    ours = lines(PERFLET)
    first = Path("counts").read_text().split("\n")[0]
    header = time.strptime(first, "# started on %Y-%m-%d %X UTC")
    assert before - 1 <= calendar.timegm(header) <= time.time()
    assert ours == lines(new_perf())
    perflet("stat", "--output=counts", "--json-output", "true")
    assert json.loads(Path("counts").read_text())
    assert "faults" in perflet("stat", "-o", "-", "true").stdout and not Path("-").exists()


@pytest.mark.parametrize("flags", [["-o", "absent/counts"], ["-o", "."], ["--log-fd", 9]])
def test_output_that_cannot_be_written_is_refused_before_the_command_runs(flags):
    assert run(new_perf(), "stat", *flags, "-e", "cs", "touch", "ran", status=None).returncode
    said = perflet("stat", *flags, "touch", "ran", status=125).stderr
    assert "cannot write" in said and said.count("\n") == 2 and not Path("ran").exists()


def test_full_device_is_refused_and_a_mistake_leaves_the_old_file():
    perflet("stat", "-o", "/dev/full", "touch", "ran", status=125)
    Path("counts").write_text("old")
    perflet("stat", "-o", "counts", "-e", "nonsense", "touch", "ran", status=2)
    assert Path("counts").read_text() == "old" and not Path("ran").exists()


def test_log_fd_takes_the_results():
    def logged(tool):
        run("sh", "-c", '"$@" 3>log', "sh", tool, "stat", "--log-fd", 3, "-x,", "-e", "cs", "true")
        return shapes(columns(Path("log").read_text()))

    assert logged(PERFLET) == logged(new_perf()) != []


def of_threads(tool, option, *flags):
    """Counts three threads that each call getppid() once, and their main thread, which does not."""
    os.mkfifo("go")
    with open("go", "r+b", buffering=0) as go, subprocess.Popen(
            [known_counts(), "threads", "3", "0"], stdin=go, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        tasks = f"/proc/{target.pid}/task"
        wait_until(lambda: len(os.listdir(tasks)) == 4)
        tids = sorted(map(int, os.listdir(tasks)))
        ids = target.pid if option == "-p" else ",".join(map(str, tids))
        finish = f"echo >go; until grep -q zombie /proc/{target.pid}/status; do :; done"
        text = traced(tool, "--per-thread", *flags, "-e", f"{GETPPID},task-clock", option, ids,
                      "sh", "-c", finish)
    os.remove("go")
    return text, {tid: int(tid != target.pid) for tid in tids}


@pytest.mark.sanitize
@needs_root
@pytest.mark.parametrize("option", ["-p", "-t"])
def test_per_thread_has_perfs_rows(option):
    for tool in new_perf(), PERFLET:
        text, calls = of_threads(tool, option, "-x,")
        rows = columns(text)
        assert [(row[0], row[3]) for row in rows] == [
            (f"known_counts-{tid}", event) for event in (GETPPID, "task-clock") for tid in calls]
        assert [int(row[1]) for row in rows[:4]] == list(calls.values())
    for row, clock in zip(rows[:4], rows[4:]):
        assert figure(row)[0] == pytest.approx(int(row[1]) / int(clock[4]) * 1e9, rel=0.01)
    text, calls = of_threads(PERFLET, option, "--json", "-I", 100000)
    assert [(row["tid"], row["comm"], row["count"]) for row in json.loads(text)[:4]] == [
        (tid, "known_counts", count) for tid, count in calls.items()]


def test_thread_that_sleeps_is_not_counted_and_its_name_stays_text():
    with subprocess.Popen(["sh", "-c", r"printf 'a\033\nb' >/proc/$$/comm; echo; read x"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until(lambda: "sleeping" in Path(f"/proc/{target.pid}/status").read_text())
        flags = ["-r2", "-x,", "-e", "faults", "-p", target.pid, "true"]
        [theirs] = columns(output(new_perf(), *flags))
        assert columns(output(PERFLET, "--per-thread", *flags)) == [
            [rf"a\x1b\x0ab-{target.pid}", *theirs]]


@needs_root
def test_delay_leaves_out_the_start():
    """The command goes on when the first interval has been printed, and so after the delay."""
    work = f"until grep -q getppid counts; do sleep 0.01; done; exec {known_counts()} calls 9"
    for tool in new_perf(), PERFLET:
        Path("counts").write_text("")
        rows = columns(traced(tool, "-D", 50, "-I", 100, "-x,", "-e", GETPPID, "sh", "-c", work))
        assert sum(int(row[1]) for row in rows if row[1].isdigit()) in (9, 10)  # with the shell's
    assert stat("--delay", "100s", "-e", WRITE, known_counts(), "calls", 9)[0]["count"] == 0


def test_timeout_ends_the_command():
    ours, theirs = (columns(output(tool, "--timeout", 100, "-x,", "-e", "faults", "sleep", 100,
                                   status=143)) for tool in (PERFLET, new_perf()))
    assert [row[1:3] for row in ours] == [row[1:3] for row in theirs] != []
    assert stat("--timeout", 10, "-r2", "-e", "cs", "sleep", 100, status=143)[0]["runs"] == 2


def test_interval_count_ends_counting():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        for tool in new_perf(), PERFLET:
            assert len(columns(output(tool, "-x,", "-I", 10, "--interval-count", 3, "-e", "cs",
                                      "-p", target.pid))) == 3


def test_null_run_has_only_the_time():
    for tool in new_perf(), PERFLET:
        text = output(tool, "-n", "-r2", "true")
        assert "seconds time elapsed" in text and "clock" not in text


@pytest.mark.parametrize("flags", ["-A", "--no-aggr -p 1", "--per-thread", "--per-thread -C 0",
                                   "--interval-count 2", "-o counts --log-fd 2", "-r -1", "-r x"])
def test_what_perf_refuses_is_refused_with_cause_and_remedy(flags):
    words = ["stat", *flags.split(), "-e", "cs", "touch", "ran"]
    run(new_perf(), *words, status=None)
    said = perflet(*words, status=2).stderr.splitlines()
    assert flags.split()[0].replace("--no-aggr", "-A") in said[0] and len(said) > 1
    assert not Path("ran").exists()


@pytest.mark.parametrize("flags, remedy", [
    ("--per-core", "-A"), ("--per-socket", "-C"), ("-M IPC", "-e"), ("--topdown", "-e"),
    ("--metrics=IPC", "-d"), ("--all-user", ":u"), ("--table", "--append"), ("--pre true", "loop"),
    ("-x, --json", "choose"), ("--duration 1 --timeout 1", "choose")])
def test_other_flags_name_what_to_use(flags, remedy):
    assert remedy in perflet("stat", *flags.split(), "true", status=2).stderr.splitlines()[1]


def test_flags_without_effect_are_accepted():
    assert len(stat("-vB", "--no-big-num", "--scale", "-e", "cs", "true")) == 1
