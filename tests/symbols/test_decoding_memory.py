"""Decoding takes memory for modules, threads and distinct stacks, and none for the length."""
import random
import struct

import pytest

from harness import PERFLET, need_program, perflet, run
from viewing.made_up import START, Recording

ROUND = struct.pack("<IHH", 68, 0, 8)


class Long(Recording):
    """Repeats two samples of each of four processes, in rounds of equal length."""

    def __init__(self, count, per_round=1000, calls="main parse read"):
        super().__init__()
        self.count, self.per_round = count, per_round
        for pid in range(10, 14):
            self.add(calls, pid=pid).add("main draw", pid=pid)

    def records(self, module, offsets):
        records = list(super().records(module, offsets))
        samples = [record for record in records if record[0] == 9]
        yield from (record for record in records if record[0] != 9)
        for number in range(self.count):
            if number % self.per_round == 0:
                yield ROUND
            sample = samples[number % len(samples)]
            yield sample[:32] + struct.pack("<Q", START + 10**9 + number * 10**6) + sample[40:]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    for count in (100_000, 1_000_000):
        perflet("export", "--format=perflet", "-o", folder / f"{count}",
                Long(count).write(folder / f"{count}.perf"))
    yield folder
    (folder / "1000000.perf").unlink()


def peak(recording):
    return int(run(need_program("time"), "-f%M", PERFLET, "report", recording).stderr)


def peak_of_export(recording, form):
    """In bytes. From a pipe, nothing is decoded ahead."""
    result = run(need_program("time"), "-f%M", PERFLET, "export", "--format", form, "-o", "out",
                 "-", input=recording.read_bytes(), text=False)
    return 1024 * int(result.stderr.splitlines()[-1])


@pytest.mark.parametrize("ending", ["", ".perf"])
def test_million_samples_decode_in_the_memory_of_a_tenth(recordings, ending):
    assert peak(recordings / f"1000000{ending}") <= peak(recordings / f"100000{ending}") * 1.1


def test_long_round_of_a_perf_data_does_not_stay_resident(tmp_path):
    deep = "main" + " parse" * 1000
    short, long = (peak(Long(40_000, per_round, deep).write(tmp_path / f"{per_round}.perf"))
                   for per_round in (100, 20_000))
    assert long - short < 20_000  # KiB; the long round has 80 MB


SCATTERED, DEEP = 10_000, 200


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    """Stacks that part near their roots and share nothing after that, shallow and deep."""
    folder = tmp_path_factory.mktemp("scattered")
    chance, names = random.Random(1), [f"f{number}" for number in range(200)]
    for depth in (5, DEEP):
        recording = Recording()
        for _ in range(SCATTERED):
            recording.add(chance.choices(names, k=depth))
        perflet("export", "--format=perflet", "-o", folder / f"{depth}",
                recording.write(folder / f"{depth}.perf"))
    return folder / "5", folder / f"{DEEP}"


@pytest.mark.parametrize("form", ["svg", "folded", "firefox", "pprof", "perfetto"])
def test_frame_of_a_distinct_stack_takes_few_bytes(scattered, form):
    shallow, deep = (peak_of_export(path, form) for path in scattered)
    assert deep - shallow < 32 * SCATTERED * DEEP


def test_sample_that_waits_for_a_firefox_profile_takes_few_bytes(recordings):
    few, many = (peak_of_export(recordings / name, "firefox") for name in ("100000", "1000000"))
    assert many - few < 16 * 900_000
