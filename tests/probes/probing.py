"""tests/programs/probed.c, and the values that its source says it has."""
import json
import re
import shutil
from pathlib import Path

from harness import PROGRAMS, build_program, perflet, run, script

SDT_ARGUMENTS = [
    ("sizes", [-3, 65000, -70000, 4000000000, None, -5]),  # None is an address
    ("memory", [512, -7, 42]),
    ("element", [-40]),
    ("twice", [1]),
    ("twice", [2]),
    ("guarded", [77]),
    ("open", []),
]


def program(*flags, **options):
    return build_program("probed.c", *flags, **options)


def own_copy(*flags, to="app"):
    Path(to).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(program(*flags), to)).resolve()


def fetching(*fetches):
    return [word for fetch in fetches for word in ("--fetch", fetch)]


def record(*options, command):
    perflet("record", "-o", "probes.data", *options, "--", *command)
    return script("probes.data")


def fetched(samples):
    return [sample["fetch"] for sample in samples]


def in_function(samples, name):
    """The samples of user code in it. There must be some."""
    chosen = [sample for sample in samples if sample["stack"][0].get("symbol") == name]
    assert len(chosen) >= 5
    return chosen


def listed(*arguments):
    return json.loads(perflet("probe", "list", "--json", *arguments).stdout)


def line_of(marker, source="probed.c"):
    lines = (PROGRAMS / source).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if marker in line)


def address_of(binary, symbol):
    rows = [line.split() for line in run("nm", binary).stdout.split("\n")]
    return next(int(row[0], 16) for row in rows if row[-1:] == [symbol])


def check_sdt_arguments(samples):
    found = [(sample["event"].split(":")[-1], list(sample.get("fields", {}).values()))
             for sample in samples]
    found[0][1][4] = None
    assert found == SDT_ARGUMENTS


def request_fetches(word_size=8):
    """For handle()'s first argument. The struct has an int, and then pointers."""
    return fetching(f"length=+8(+{2 * word_size}($arg1)):u32", "id=+0($arg1):s32",
                    f"path=+0(+{word_size}($arg1)):string", "extra=$arg2:s32",
                    "served=@served:s32", f"magic=+0(+{2 * word_size}($arg1)):bytes[8]")


GOOD = {"length": 512, "id": 9, "path": "/etc/app.conf", "served": 42, "magic": "8877665544332211"}
NOTHING = {"length": None, "id": None, "path": None, "served": 42, "magic": None}
REQUESTS = [
    {**GOOD, "extra": 1},
    {**NOTHING, "extra": 2},
    {**GOOD, "extra": 3},
    {**NOTHING, "length": 0, "id": 0, "magic": "00" * 8, "extra": 4},
    {**NOTHING, "id": 0, "extra": 5},
]
RETURN_FETCHES = fetching("result=$retval:s32", "served=@served:s32")
RESULTS = [{"result": result, "served": 42} for result in (101, 102, 103, 104, -1)]


# The functions of probed_places.c whose results it prints.
LEAVING = ["early_or_late", "tail", "tail_to_library", "tail_by_pointer", "by_table",
           "with_cold_part", "jumps_away", "recursive"]


def return_options(events):
    return ["--fetch", "result=$retval:s32", "--call-graph", "dwarf,256",
            "-e", ",".join(f"{event}%return" for event in events)]


def results_of(samples, names):
    """As the program prints them. `names` has the function of each event."""
    return [f"{names[sample['event'].removesuffix('%return')]} {sample['fetch']['result']}"
            for sample in samples]


def instructions_of(binary, function, objdump="objdump"):
    """The offset and the text of each."""
    listing = run(objdump, f"--disassemble={function}", "--no-show-raw-insn", binary).stdout
    rows = [(int(address, 16), text)
            for address, text in re.findall(r"(?m)^ *([0-9a-f]+):\t(.*)", listing)]
    return [(address - rows[0][0], text) for address, text in rows]
