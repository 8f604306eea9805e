"""Known bytes through the kernel's real AUX path, from a unit that perflet does not know."""
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

from hardware.feed import UNTIL_IT_EXITS, become, feeding_guest, player, playlist, trace_brood
from hardware.units import attributes, buffers
from harness import info, perflet, run, script
from interop.perf_tools import export

RECORD = "perflet record -e aux_feed//"
AREA = 32768


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with feeding_guest("x86_64") as running:
        become(running, "aux_feed", {}, tmp_path_factory.mktemp("unit"))
        yield running


@pytest.fixture
def driver(guest):
    """Sets one of the module's parameters, until the test ends."""
    folder, before = "/sys/module/aux_feed/parameters", {}

    def set_parameter(name, value):
        old = guest.run(f"cat {folder}/{name}; echo {value} >{folder}/{name}").stdout.strip()
        before.setdefault(name, old)

    yield set_parameter
    guest.run("".join(f"echo {value} >{folder}/{name}\n" for name, value in before.items()))


def noise(size, seed=1, step=1):
    """Turns of any length that is a multiple of `step`."""
    source, turns = random.Random(seed), []
    while size > 0:
        turns.append(source.randbytes(min(size, step * source.randrange(1, 3000 // step))))
        size -= len(turns[-1])
    return turns


def record(guest, command, name="perflet.data", **lists):
    files = {f"/out/{key}": playlist(turns) for key, turns in lists.items()}
    result = guest.run(command, put=files, get=[name])
    Path("perflet.data").write_bytes(result.files[str(Path("/out") / name)])
    return result


def dumped():
    streams = defaultdict(bytearray)
    for label, data in re.findall(r"(?m)^(\w+) \w+: (.*)$", perflet("script", "--dump-aux").stdout):
        streams[label] += bytes.fromhex(data)
    return streams


def snapshots():
    return [data for _, _, _, data in buffers(export("perf"))]


def test_each_cpus_bytes_arrive_exactly_across_wraps(guest):
    a, b = noise(10 * AREA + 3), noise(3 * AREA + 1, seed=2)
    record(guest, f"{RECORD} -m ,32K -- sh -c 'player cpu 0 play a & player cpu 1 play b; wait'",
           a=a, b=b)
    assert dumped() == {"cpu0": b"".join(a), "cpu1": b"".join(b)}
    assert info()["aux"] == [{"pmu": "aux_feed", "bytes": 13 * AREA + 4}]
    assert info()["lost"] == 0


def test_a_threads_bytes_stay_together_when_it_moves(guest):
    a, b = noise(3 * AREA), noise(2 * AREA + 5, seed=2)
    record(guest, f"{RECORD} --per-thread -m ,32K -- player cpu 0 play a cpu 1 play b", a=a, b=b)
    (label, data), = dumped().items()
    assert label.startswith("tid") and data == b"".join(a + b)


@pytest.mark.parametrize("target", ["-a", "-p $!", "--per-thread -t $!"])
def test_running_tasks_are_traced(guest, target):
    a = noise(2 * AREA)
    record(guest, f"player cpu 1 play a & {RECORD} -m ,32K {target} -- "
                  f'sh -c "{UNTIL_IT_EXITS}"', a=a)
    assert list(dumped().values()) == [b"".join(a)]


@pytest.mark.parametrize("mode", ["", "--per-thread"])
def test_overflow_is_a_gap_and_the_trace_goes_on(guest, mode):
    a, b = noise(2 * AREA), noise(2 * AREA, seed=2)
    stop = "kill -STOP $PPID; until grep -q stopped /proc/$PPID/status; do sleep 0.01; done"
    wake = "(until [ -s taken ]; do sleep 0.01; done; kill -CONT $PPID) &"
    result = record(guest, f"rm -f taken; {RECORD} {mode} -m ,32K -- sh -c '{stop}; {wake} "
                           "exec player cpu 1 spill a play b >taken'; cat taken", a=a, b=b)
    kept = b"".join(turn[:int(size)] for turn, size in zip(a, result.stdout.split()))
    assert len(kept) == AREA - 1
    assert list(dumped().values()) == [kept + b"".join(b)]
    assert "1 lost (trace_gap)" in result.stderr
    assert info()["lost_by_cause"] == {"trace_gap": 1}
    gap, = script(kind="trace_error")
    assert gap["reason"].startswith("gap") and (gap["comm"], gap["cpu"]) == ("player", 1)


def test_slow_output_loses_nothing_while_the_area_has_room(guest):
    a = noise(3 * 2**20)
    record(guest, f"{RECORD} -o - -- player cpu 0 play a | (sleep 0.5; cat >perflet.data)", a=a)
    joined = bytearray()
    for _, _, offset, data in buffers(export("perf")):
        assert len(joined) - offset in range(8)
        joined[offset:] = data
    assert joined[:3 * 2**20] == b"".join(a)


@pytest.mark.parametrize("head_wraps", [0, 1])
@pytest.mark.parametrize("option, size", [("-S -m ,32K", AREA),
                                          ("-S8K -m ,32K --per-thread", 8192)])
def test_snapshot_at_the_end_has_the_last_bytes(guest, head_wraps, option, size):
    a = noise(5 * AREA + 1000)
    record(guest, f"echo {head_wraps} >/sys/module/aux_feed/parameters/head_wraps\n"
                  f"{RECORD} {option} -- player cpu 0 play a", a=a)
    assert snapshots() == [b"".join(a)[-size:]]


def test_sigusr2_takes_a_snapshot_and_the_trace_goes_on(guest):
    a, b = noise(4000), noise(3 * AREA, seed=2)
    record(guest, f"{RECORD} -S -m ,32K -- sh -c 'player cpu 0 play a; kill -USR2 $PPID; "
                  "until perflet info 2>&1 | grep -q ^trace; do sleep 0.1; done; "
                  "player cpu 0 play b'", a=a, b=b)
    assert snapshots() == [b"".join(a), b"".join(b)[-AREA:]]


def test_trigger_of_a_kept_event_takes_a_snapshot(guest):
    a = noise(2 * AREA)
    record(guest, """perflet keep start flight -a -e aux_feed// -S -m ,32K --size 1M \\
            --trigger syscalls:sys_enter_sync --snapshot-dir /out || exit
        player cpu 1 play a; sync
        until [ -e flight.1.data ]; do sleep 0.05; done
        perflet keep remove flight || perflet keep stop flight""", name="flight.1.data", a=a)
    assert snapshots() == [b"".join(a)[-AREA:]]


def test_samples_carry_the_last_slice(guest):
    a = noise(AREA + 2000)
    record(guest, f"{RECORD} -e cpu-clock:u -F 50 --aux-sample=1K -m ,32K "
                  "-- player cpu 0 play a spin 300", a=a)
    data, = dumped().values()
    assert len(data) == 1024 * info()["samples"] > 0
    assert data[-1024:] == b"".join(a)[-1024:]


def test_address_filters_reach_the_unit_as_addresses(guest):
    listing = run("nm", "-S", player("x86_64")).stdout
    (main, main_size), (sleep, sleep_size) = (
        (int(number, 16) for number in re.search(rf"(\w+) (\w+) \w {name}\n", listing).groups())
        for name in ("main", "usleep"))
    filters = "filter main @ /bin/player, tracestop usleep@/bin/player"
    result = guest.run(f"{RECORD} --filter '{filters}' "
                       "-- player play a; cat /sys/module/aux_feed/parameters/ranges",
                       put={"/out/a": playlist([b"x"])})
    assert result.stdout.strip() == f"{main},{main_size},{sleep},{sleep_size}"


def test_areas_fit_the_memory_budget_and_the_lock_limit(guest):
    sizes = """sh -c 'grep -A1 perf_event /proc/$PPID/smaps | grep Size: | sort -nk2 | tail -1'"""
    assert guest.run(f"{RECORD} --memory 3M -- {sizes}").stdout.split() == ["Size:", "512", "kB"]
    Path("user").write_text(f"ulimit -l 0; cd /tmp; {RECORD}u -- {sizes}")
    result = guest.run("sysctl -qw kernel.perf_event_paranoid=2; chmod 1777 /tmp; "
                       "su user -c 'sh /user'", put={"/user": Path("user")})
    assert result.stdout.split() == ["Size:", "256", "kB"]
    assert "each AUX area is 256" in result.stderr


def test_mistakes_get_a_cause_and_a_remedy(guest):
    cases = {
        "--memory 2M -m ,4M": "give at least",
        "-S1M -m ,32K": "a larger area",
        "--aux-sample": "needs a sampled event",
        "--filter 'filter absent @ /bin/player'": "has no function 'absent'",
        "--filter 'trace main'": "write filter|start",
        "--filter 'start 1,start 2,start 3'": "too many ranges",
        "-e aux_feed//": "one at a time",
    }
    result = guest.run("".join(f"{RECORD} {options} -- true 2>&1 && exit 1; echo --; "
                               for options in cases))
    for message, expected in zip(result.stdout.split("--\n")[:-1], cases.values(), strict=True):
        assert expected in message


def test_memory_that_a_refusal_advises_is_accepted_though_the_area_grows_with_it(guest):
    refusal = guest.run(f"{RECORD} --memory 512K -- true", check=False).stderr
    advice = re.search(r"give at least (\d+) KiB", refusal)[1]
    guest.run(f"{RECORD} --memory {advice}K -- true")


def test_samples_wake_the_recorder_at_the_same_watermark_beside_a_trace(guest):
    record(guest, f"{RECORD} -e cpu-clock -m 256K,32K -- player cpu 0 play a", a=noise(100))
    assert attributes(export("perf"), "aux_feed")["wakeup_watermark"] == str(256 * 1024 // 4)


def test_cpu_is_traced_again_after_it_was_offline(guest):
    a, b = noise(2 * AREA), noise(2 * AREA, seed=2)
    online = "/sys/devices/system/cpu/cpu1/online"
    record(guest, f"{RECORD} -a -m ,32K -- sh -c 'player cpu 1 play a; echo 0 >{online}; "
                  f"echo 1 >{online}; player cpu 1 play b'", a=a, b=b)
    assert dumped() == {"cpu1": b"".join(a + b)}


@pytest.mark.parametrize("options", ["", "-e cpu-clock -F 10 --aux-sample=64"])
def test_threads_made_while_attaching_are_traced(guest, options):
    result = record(guest, trace_brood(guest, options))
    assert "faster than" not in result.stderr
    if not options:
        assert dumped() == {"cpu0": b"x" * 16, "cpu1": b"x" * 16}


@pytest.mark.parametrize("holder", ["-a", "-p $!"])
def test_unit_that_another_recording_holds_is_refused(guest, holder):
    result = guest.run(f"sleep 1000 & {RECORD} {holder} -- {RECORD} -o second -p $! -- true\n"
                       "status=$?; kill $!; exit $status", check=False)
    assert result.status != 0 and "another program has the unit to itself" in result.stderr


def test_cpu_without_a_sink_is_named_and_the_others_are_traced(guest, driver):
    a = noise(AREA)
    driver("sinkless_cpus", 0b01)
    result = record(guest, f"{RECORD} -- player cpu 1 play a", a=a)
    assert dumped() == {"cpu1": b"".join(a)}
    assert "sets up no trace on CPU 0\n" in result.stderr
    assert "AUX area is" not in result.stderr


def test_short_memory_is_not_blamed_on_the_lock_limit(guest, driver):
    a = noise(3 * AREA)
    driver("most_pages", AREA // 4096)
    result = record(guest, f"{RECORD} -- player cpu 1 play a", a=a)
    assert dumped() == {"cpu1": b"".join(a)}
    assert "AUX area is 32" in result.stderr and "mlock" not in result.stderr


def test_unit_that_will_not_start_says_so_and_is_tried_again(guest, driver):
    a = noise(1000)
    driver("refused_config", 1)
    result = record(guest, """rm -f said; perflet record -e aux_feed/config=1/ -- sh -c '
        until grep -q refuses said; do sleep 0.05; done
        echo 0 >/sys/module/aux_feed/parameters/refused_config; player cpu 1 play a' 2>said
        cat said""", a=a)
    assert result.stdout.count("the driver of aux_feed refuses to start it") == 1
    assert dumped() == {"cpu1": b"".join(a)}


@pytest.mark.parametrize("mode", ["", "-S"])
def test_empty_trace_is_explained(guest, mode):
    assert "the trace is empty" in guest.run(f"{RECORD} {mode} -- true").stderr
    assert "empty" not in record(guest, f"{RECORD} {mode} -- player play a", a=[b"x"]).stderr
