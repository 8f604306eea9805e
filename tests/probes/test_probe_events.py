"""uprobe: and sdt: events on a program with known values."""
import json
import subprocess
from pathlib import Path

import pytest

from harness import info, need_program, perflet, run, script, start_perflet, symbols
from needs import need_bpf, need_uprobes, need_x86_programs
from probing import (REQUESTS, RESULTS, RETURN_FETCHES, check_sdt_arguments, fetched, fetching,
                     own_copy, program, record, request_fetches)

pytestmark = pytest.mark.sleeps


@pytest.fixture(autouse=True)
def uprobes():
    need_uprobes()


def definitions_in(binary):
    """From a mount of tracefs that only this command sees."""
    listing = run(need_program("unshare"), "-m", "sh", "-c",
                  "mount -t tracefs none /mnt && cat /mnt/uprobe_events").stdout
    return [line for line in listing.split("\n") if f"{binary}:" in line]


@pytest.mark.sanitize
@pytest.mark.parametrize("flags", [(), ("-O0",), ("-no-pie", "-fno-pie")])
def test_sdt_probes_give_their_arguments_at_every_site(flags):
    binary = program(*flags)
    samples = record("-e", f"sdt:{binary}:shop:*", command=[binary])
    check_sdt_arguments(samples)
    assert {sample["stack_end"] for sample in samples} == {"complete"}


def test_sites_of_one_name_are_one_event():
    event = f"sdt:{program()}:twice"
    record("-e", event, command=[program()])
    assert info("probes.data")["events"] == [{"name": event, "samples": 2}]
    [row] = json.loads(perflet("stat", "--json", "-e", event, "--", program()).stdout)
    assert row["count"] == 2


def test_argn_at_an_sdt_probe_is_the_notes_argument():
    samples = record("-e", f"sdt:{program()}:shop:sizes",
                     *fetching("text=+0($arg5):string", "arg1=$arg3:s32"), command=[program()])
    assert fetched(samples) == [{"text": "hello", "arg1": -70000}]
    assert samples[0]["fields"]["arg1"] == -3


@pytest.mark.sanitize
def test_entries_and_returns_give_their_values_and_failed_reads_are_null():
    place = f"uprobe:{program()}:handle"
    samples = record("-e", place, *request_fetches(), "-e", f"{place}%return",
                     *RETURN_FETCHES, command=[program()])
    assert fetched(samples[0::2]) == REQUESTS
    assert fetched(samples[1::2]) == RESULTS
    assert symbols(samples[0])[:3] == ["handle", "values", "main"]
    assert symbols(samples[1])[:2] == ["values", "main"]
    assert {sample["stack_end"] for sample in samples} == {"complete"}
    assert not any("fields" in sample for sample in samples)


def test_value_with_no_nul_after_it_is_not_taken_for_a_failed_read():
    samples = record("-e", f"uprobe:{program()}:checksum",
                     *fetching("first=+0($arg1):u8", "some=+1($arg1):bytes[100]"),
                     command=[program(), "long"])
    assert fetched(samples) == [{"first": ord("x"), "some": "78" * 100}]


def test_arguments_beyond_the_registers_come_from_the_stack():
    samples = record("-e", f"uprobe:{program()}:many",
                     *fetching(*(f"a{n}=$arg{n}:s32" for n in range(1, 10))), command=[program()])
    assert list(samples[0]["fetch"].values()) == list(range(1, 10))


def test_filter_sees_fetched_names():
    samples = record("-e", f"uprobe:{program()}:handle", *fetching("extra=$arg2:s32"),
                     "--filter", "extra > 3", command=[program()])
    assert fetched(samples) == [{"extra": 4}, {"extra": 5}]


def test_probe_follows_threads_and_children_and_leaves_fork_working():
    samples = record("-e", f"uprobe:{program()}:handle", *fetching("extra=$arg2:s32"),
                     command=[program(), "family"])
    assert [sample["fetch"]["extra"] for sample in samples] == [1, 2, 3, 4, 5]
    assert len({sample["tid"] for sample in samples}) == 4


def test_binary_may_have_spaces_in_its_path():
    binary = own_copy(to="my files/the #1 app")
    assert len(record("-e", f"uprobe:{binary}:handle:u", command=[binary])) == 5


def test_semaphore_is_raised_in_a_process_that_is_running():
    binary = own_copy()
    with subprocess.Popen([binary, "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as app:
        app.stdout.readline()
        recorder = start_perflet("record", "-p", app.pid, "-e", f"sdt:{binary}:guarded", "--",
                                 "sh", "-c", "echo on; read line", stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE)
        recorder.stdout.readline()
    recorder.communicate("\n")
    assert recorder.returncode == 0
    assert [sample["fields"] for sample in script()] == [{"arg1": 77}]


def test_prelinked_notes_are_moved_to_where_the_code_is():
    """Prelinking moves the sections and leaves the notes; here the notes move instead."""
    binary = own_copy()
    run("objcopy", "--dump-section", ".note.stapsdt=notes", binary)
    notes, at = bytearray(Path("notes").read_bytes()), 0
    while at < len(notes):
        for word in range(at + 20, at + 44, 8):
            address = int.from_bytes(notes[word:word + 8], "little")
            notes[word:word + 8] = (address + 0x70000 if address else 0).to_bytes(8, "little")
        at += 20 + (int.from_bytes(notes[at + 4:at + 8], "little") + 3) // 4 * 4
    Path("notes").write_bytes(notes)
    run("objcopy", "--update-section", ".note.stapsdt=notes", binary)
    assert record("-e", f"sdt:{binary}:guarded", command=[binary])[0]["fields"] == {"arg1": 77}


def test_definitions_of_a_killed_recorder_are_swept_and_those_of_a_living_one_stay():
    killed, living = own_copy(to="killed"), own_copy(to="living")
    recorders = [start_perflet("record", "-o", f"{binary}.data", "-e", f"uprobe:{binary}:handle",
                               "--", binary, "wait", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                 for binary in (killed, living)]
    for recorder in recorders:
        recorder.stdout.readline()
    assert len(definitions_in(killed)) == 1
    recorders[0].kill()
    recorders[0].communicate()
    record("-e", f"uprobe:{program()}:many", command=["true"])
    assert (len(definitions_in(killed)), len(definitions_in(living))) == (0, 1)
    recorders[1].communicate()
    assert recorders[1].returncode == 0
    assert len(script(f"{living}.data")) == 5
    assert not definitions_in(living)


def test_failed_start_leaves_no_definition():
    binary = own_copy()
    perflet("record", "-e", f"uprobe:{binary}:handle", "-e", "nonsense", "--", "true", status=2)
    assert not definitions_in(binary)


@pytest.mark.parametrize("event, options, message", [
    ("uprobe:./app:nothing", [], "has no function 'nothing'"),
    ("uprobe:app:handle", [], "BINARY has a '/'"),
    ("uprobe:./app:handle+9999", [], "has only"),
    ("uprobe:./app:handle+4%return", [], "a return has no offset"),
    ("uprobe:/etc/passwd:main", [], "not a program"),
    ("sdt:./app:shop:nothing", [], "has no probe shop:nothing"),
    ("sdt:shop:sizes", [], "probe scan"),
    ("uprobe:./app:handle", fetching("a=$retval"), "only at a return"),
    ("uprobe:./app:handle%return", fetching("a=$arg1"), "gone at a return"),
    ("sdt:./app:twice", fetching("a=$arg2"), "no such argument"),
    ("uprobe:./app:handle", fetching("a=@nothing"), "has no variable 'nothing'"),
    ("uprobe:./app:handle", fetching("a=$arg1", "a=$arg2"), "two values have this name"),
])
def test_mistake_is_refused_with_its_cause(event, options, message):
    own_copy()
    result = perflet("record", "-e", event, *options, "--", "touch", "ran", status=None)
    assert result.returncode in (2, 125) and message in result.stderr
    assert not Path("ran").exists()


def test_every_hit_in_a_tight_loop_is_recorded_or_counted():
    samples = record("-e", f"uprobe:{program()}:handle", *fetching("round=$arg2:s32"),
                     command=[program(), "often", "2000"])
    rounds = [sample["fetch"]["round"] for sample in samples]
    assert rounds and rounds == sorted(set(rounds))
    assert len(rounds) + info("probes.data")["lost"] == 2000


def test_32_bit_program_under_a_64_bit_kernel():
    need_bpf()
    need_x86_programs()
    headers = "/usr/include/" + run("gcc", "-print-multiarch").stdout.strip()
    binary = program("-static", "-idirafter", headers, compiler=need_program("i686-linux-gnu-gcc"))
    samples = record("-e", f"sdt:{binary}:shop:*", "-e", f"uprobe:{binary}:handle",
                     *request_fetches(4), command=[binary])
    check_sdt_arguments(samples[:7])
    assert fetched(samples[7:]) == REQUESTS
