"""Programs with known answers, recordings of them, and what other tools say of their addresses."""
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

from harness import (LARGE_RINGS, PERFLET, build_program, need_program, perflet, run, start_perflet,
                     symbols, wait_until)
from viewing.made_up import Recording

RECORD = ("record", "-e", "cpu-clock:u", "-F", "2000", *LARGE_RINGS)


def install(source, target):
    target = Path(target).absolute()
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    return target


def app(*flags):
    return build_program("symbols/app.c", *flags)


def library(*flags, work="library_work"):
    return build_program("symbols/library.c", "-shared", "-fPIC", f"-DWORK={work}", *flags)


def shapes(*flags, compiler="g++"):
    need_program(compiler)
    return build_program("symbols/shapes.cc", "-shared", "-fPIC", *flags, compiler=compiler)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def decode(*arguments, command=(PERFLET,), **options):
    """The samples of `script --json`, and its warnings."""
    result = run(*command, "script", "--json", *arguments, **options)
    items = map(json.loads, result.stdout.split("\n")[:-1])
    return [item for item in items if item["type"] == "sample"], result.stderr


def record(*command, options=()):
    return perflet(*RECORD, *options, "--", *command)


def start_app(*command):
    process = subprocess.Popen([str(word) for word in command], text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    return process


def attach_and_finish(process, options=()):
    recorder = start_perflet(*RECORD, *options, "-p", process.pid)
    wait_until(lambda: Path("perflet.data").exists() and Path("perflet.data").stat().st_size > 1000)
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "ready\n"
    recorder.terminate()
    recorder.communicate()
    assert recorder.returncode == 0
    process.communicate("\n")


def record_until_stored(*command):
    """For a program that ends with a wait: it lives until the recorder has stored samples."""
    recorder = start_perflet(*RECORD, "--", *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert recorder.stdout.readline() == "ready\n"
    wait_until(lambda: json.loads(perflet("info", "--json", status=None).stdout or "{}")
               .get("samples", 0) > 50)
    recorder.communicate("\n")
    assert recorder.returncode == 0


def in_module(samples, ending):
    return [s for s in samples if s["stack"][0].get("module", "").endswith(ending)]


def chain_of(sample):
    """The functions of app.c and library.c on a sample's stack."""
    return [frame.get("symbol") for frame in sample["stack"]
            if not frame.get("inlined") and not frame.get("kernel")
            and not re.search(r"libc\.so|vdso", frame.get("module", ""))]


def assert_known_chain(samples, work="library_work", outer="outer"):
    """Nearly all of the 120 samples that one call of the library takes have the whole chain."""
    inside = [sample for sample in samples if work in symbols(sample)]
    assert len(inside) >= 40
    for sample in inside:
        assert chain_of(sample)[-6:] == [work, "library_entry", "compare", outer, "main", "_start"]
        assert sample["stack_end"] == "complete"


def instructions(path, pattern=""):
    """The addresses of the instructions in .text, but for padding, of functions that match."""
    found = []
    listing = run("objdump", "-d", "-j.text", "--no-show-raw-insn", path).stdout
    for name, body in re.findall(r"^\w+ <(.*)>:\n((?: .*\n)*)", listing, re.M):
        if re.search(pattern, name):
            found += [int(line.split(":")[0], 16) for line in body.splitlines()
                      if not re.search(r"nop|xchg +%ax,%ax|int3|add +%al,\(%rax\)", line)]
    return found


def sample_addresses(path, addresses, name="perflet.data", machine="x86_64"):
    """Writes a perf.data with one sample at each link-time address of the file at `path`."""
    segment = re.search(r"LOAD +(\w+) (\w+) .* R E", run("readelf", "-lW", path).stdout)
    shift = int(segment[1], 16) - int(segment[2], 16)
    recording = Recording(stacks=False)
    for address in addresses:
        recording.add([address])
    offsets = {address: address + shift - 4 for address in addresses}
    return recording.write(name, Path(path).absolute(), offsets, machine)


def places(sample):
    return [(frame.get("symbol"), Path(frame.get("file", "")).name, frame.get("line", 0))
            for frame in sample["stack"]]


def expected_places(path, addresses):
    """What llvm-symbolizer says of each address: mangled function, file and line, inlined first."""
    text = run(need_program("llvm-symbolizer"), "--output-style=JSON", "--no-demangle",
               f"--obj={path}", input="\n".join(map(hex, addresses))).stdout
    return [[(frame["FunctionName"], Path(frame["FileName"]).name, frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in text.splitlines()]


def sstrip(source, copy, cuts_zeros=True):
    """The copy ends with its last segment, and as with `sstrip -z` before any zeros at its end."""
    image = bytearray(Path(source).read_bytes())
    order, word = "<>"[image[5] - 1], "IQ"[image[4] - 1]
    size = struct.calcsize(word)
    table, _, _, _, entry_size, count = struct.unpack_from(f"{order}2{word}I3H", image, 24 + size)
    place = struct.Struct(f"{order}4{word}")  # p_offset, p_vaddr, p_paddr and p_filesz
    segments = {at: place.unpack_from(image, at)
                for at in range(table + size, table + entry_size * count, entry_size)}
    end = max(offset + length for offset, _, _, length in segments.values())
    if cuts_zeros:
        end = len(image[:end].rstrip(b"\0"))
    for at, (offset, virtual, physical, length) in segments.items():
        place.pack_into(image, at, min(offset, end), virtual, physical,
                        max(0, min(length, end - offset)))
    image[24 + 2 * size:24 + 3 * size] = bytes(size)  # e_shoff
    image[34 + 3 * size:40 + 3 * size] = bytes(6)  # e_shentsize, e_shnum and e_shstrndx
    install(source, copy).write_bytes(image[:end])
    assert "There are no sections" in run("readelf", "-S", copy).stdout
    return Path(copy).absolute()
