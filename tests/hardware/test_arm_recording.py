"""Recording CoreSight and SPE in an Arm guest, where the test module plays their bytes."""
from pathlib import Path

import pytest

from hardware.feed import become, feeding_guest, playlist
from hardware.spe_records import accesses, memory_record, our_accesses, perf_accesses
from hardware.units import CORESIGHT, SPE, attributes, buffers, etm_packets, info_words
from harness import info
from interop.perf_tools import export, shared_recording


@pytest.fixture(scope="module")
def guest():
    with feeding_guest("aarch64") as running:
        yield running


def record(guest, event, turns):
    result = guest.run(f"PERFLET_SYSFS=/fake perflet record -e {event} -- player cpu 1 play a",
                       put={"/out/a": playlist(turns)}, get=["perflet.data"])
    Path("perflet.data").write_bytes(result.files["/out/perflet.data"])
    return export("perf")


def test_perf_decodes_a_recorded_etm_trace(guest, tmp_path):
    real = shared_recording("simpleperf-etm.data")
    (_, _, _, trace), = buffers(real)
    become(guest, "cs_etm", CORESIGHT, tmp_path)
    # The frames name CPU 7's source, 0x1e. That of CPU 1 is 0x12.
    assert trace[0] == 0x1e << 1 | 1
    renamed = bytes(0x12 << 1 | 1 if byte == trace[0] and at % 2 == 0 else byte
                    for at, byte in enumerate(trace))
    exported = record(guest, "cs_etm//", [renamed])
    assert [data for *_, data in buffers(exported)] == [renamed]
    assert etm_packets(exported) == etm_packets(real) != []

    ours, theirs = info_words(exported), info_words(real)
    configuration = [6, 16]
    assert [word for at, word in enumerate(ours) if at not in [1, *configuration]] == \
        [word for at, word in enumerate(theirs[:23]) if at not in [1, *configuration]]
    ours = attributes(exported, "cs_etm")
    theirs = attributes(shared_recording("branch_stack_hw_index.data"), "cs_etm")
    for key in ("config", "sample_freq", "sample_type", "exclude_kernel", "exclude_hv", "inherit"):
        assert ours[key] == theirs[key]


def test_perf_and_perflet_decode_recorded_spe_alike(guest, tmp_path):
    become(guest, "arm_spe_0", SPE, tmp_path)
    made = accesses(100, 0x400000)
    records = [memory_record(*access, b"NOW-CNTV") for access in made]
    exported = record(guest, "arm_spe// -c 5000", records)
    found = our_accesses("perflet.data")
    assert [access[2:5] for access in found] == [access[:3] for access in made]
    assert [access[1:] for access in found] == perf_accesses(exported)
    assert found[-1][1] - found[0][1] < info()["duration"]
    ours = attributes(exported, "arm_spe")
    assert (ours["config"], ours["sample_freq"]) == ("0x10001", "5000")


def test_addresses_and_latencies_come_from_spe_by_default(guest, tmp_path):
    filters = {"format/load_filter": "config:33", "format/store_filter": "config:34"}
    become(guest, "arm_spe_0", {**SPE, **filters}, tmp_path)
    guest.run("PERFLET_SYSFS=/fake perflet record -d -W -- true")
    guest.get("perflet.data", tmp_path / "perflet.data")
    assert int(attributes(export("perf"), "arm_spe")["config"], 16) >> 33 == 3
