"""Makes perf.data files as a machine of either byte order and word size would write them.

Run as a program, it writes some big-endian ones into the working folder, as seeds for fuzzing.
"""
import struct
from dataclasses import dataclass, field
from pathlib import Path

from made_relatives import zstd_frame

IP, TID, TIME, CALLCHAIN, ID, CPU, PERIOD, RAW = 1, 2, 4, 0x20, 0x40, 0x80, 0x100, 0x400
BRANCHES, USER_REGS, STACK, IDENTIFIER = 0x800, 0x1000, 0x2000, 0x10000
EXCLUDE_KERNEL, MMAP, COMM, SAMPLE_ID_ALL = 5, 8, 9, 18  # the attributes' flags, in their order
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
PID, TID_OF_THREAD, CPU_NUMBER, SAMPLE_PERIOD = 70, 71, 3, 1000


@dataclass(frozen=True)
class Machine:
    name: str  # as `uname -m` or perf gives it
    order: str  # for `struct`
    long: int

    def pack(self, layout, *values):
        """As `struct` does, but "l" is this machine's long."""
        longs = {4: "iI", 8: "qQ"}[self.long]
        return struct.pack(self.order + layout.translate(str.maketrans("lL", longs)), *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def bit_fields(self, *fields):
        """A word of (first bit, width, value). A big-endian compiler fills it from the top."""
        return self.words(sum(value << (64 - first - width if self.order == ">" else first)
                              for first, width, value in fields))

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def sized(self, data, width="I"):
        return self.pack(width, len(data)) + data

    def text(self, text):
        return self.sized(padded(text))


MIPS, MIPSEL = Machine("mips", ">", 4), Machine("mips", "<", 4)
S390X = Machine("s390x", ">", 8)


def padded(text):
    return str(text).encode() + bytes(8 - len(str(text).encode()) % 8)


def tracepoint_format(machine, name, number, fields, text='""'):
    """`fields` are declarations with their layouts for Machine.pack(), without any gaps."""
    lines, offset = [], 0
    common = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B"),
              ("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]
    for declaration, layout in [*common, *fields]:
        size = struct.calcsize("=" + layout.replace("l", "L").replace("L", "IQ"[machine.long > 4]))
        lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
                     f"\tsigned:{int(layout[-1] in 'bhilq')};\n" + "\n" * (offset == 4))
        offset += size
    return f"name: {name}\nID: {number}\nformat:\n{''.join(lines)}\nprint fmt: {text}\n".encode()


def raw_data(machine, number, body):
    data = machine.pack("HBBi", number, 0, 0, TID_OF_THREAD) + body
    return data + bytes((4 - len(data)) % 8)


@dataclass
class Event:
    name: str = "cpu-clock"
    kind: int = 1
    config: int = 0
    fields: int = 0
    registers: int = 0
    format: bytes = b""  # of a tracepoint


@dataclass
class Made:
    """Records are added in time order, a millisecond apart. Events have the ids 0x101, 0x102..."""
    machine: Machine
    events: list = field(default_factory=lambda: [Event(fields=CALLCHAIN)])
    id_field: int = IDENTIFIER
    records: list = field(default_factory=list)
    build_ids: dict = field(default_factory=dict)
    printk_formats: bytes = b""

    def attribute(self, event):
        flags = [(bit, 1, 1) for bit in (EXCLUDE_KERNEL, MMAP, COMM, SAMPLE_ID_ALL)]
        fields = IP | TID | TIME | CPU | PERIOD | self.id_field | event.fields
        return (self.machine.pack("II4Q", event.kind, 112, event.config, SAMPLE_PERIOD, fields, 0)
                + self.machine.bit_fields(*flags)
                + self.machine.pack("24xQQI20x", 8 * bool(fields & BRANCHES), event.registers,
                                    8192 * bool(fields & STACK)))

    def origin(self, event):
        machine = self.machine
        return (machine.pack("IIQ", PID, TID_OF_THREAD, (len(self.records) + 1) * 10**6)
                + machine.words(0x101 + event) * (self.id_field == ID)
                + machine.pack("II", CPU_NUMBER, 0))

    def identifier(self, event):
        return self.machine.words(0x101 + event) * (self.id_field == IDENTIFIER)

    def add(self, kind, body, misc=2):
        self.records.append(self.machine.record(kind, body + self.origin(0) + self.identifier(0),
                                                misc))

    def comm(self, name):
        self.add(3, self.machine.pack("II", PID, TID_OF_THREAD) + padded(name))

    def map(self, path, start, size, offset=0):
        self.add(10, self.machine.pack("II3Q24xII", PID, PID, start, size, offset, 5, 2)
                 + padded(path))

    def sample(self, ip, event=0, chain=(), raw=b"", branches=(), registers=(), dump=b"", misc=2,
               period=SAMPLE_PERIOD):
        """A branch is where from, where to, whether it was mispredicted, and its cycles."""
        machine, fields = self.machine, self.events[event].fields
        body = (self.identifier(event) + machine.words(ip) + self.origin(event)
                + machine.words(period))
        if fields & CALLCHAIN:
            body += machine.words(len(chain), *chain)
        if fields & RAW:
            body += machine.sized(raw)
        if fields & BRANCHES:
            body += machine.words(len(branches)) + b"".join(
                machine.words(source, target)
                + machine.bit_fields((0, 1, missed), (1, 1, not missed), (4, 16, cycles))
                for source, target, missed, cycles in branches)
        if fields & USER_REGS:
            body += machine.words(machine.long // 4, *registers)
        if fields & STACK:
            body += machine.words(8192) + dump.ljust(8192, b"\0") + machine.words(len(dump))
        self.records.append(machine.record(9, body, misc))

    def header_page(self):
        long, rest = self.machine.long, 4088 - self.machine.long
        return (f"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{long};\tsigned:1;\n"
                f"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{8 + long};\tsize:{rest};\tsigned:0;\n").encode()

    def tracing_data(self):
        machine, formats = self.machine, [event.format for event in self.events if event.format]
        data = (b"\x17\x08Dtracing0.6\0" + machine.pack("BBI", machine.order == ">", machine.long,
                                                        4096)
                + b"header_page\0" + machine.sized(self.header_page(), "Q")
                + b"header_event\0" + machine.sized(b"none\n", "Q") + machine.pack("II", 0, 1)
                + b"made\0" + machine.pack("I", len(formats))
                + b"".join(machine.sized(text, "Q") for text in formats)
                + machine.sized(b"") + machine.sized(self.printk_formats) + machine.words(0))
        return (data + bytes(-len(data) % 8)) * bool(formats)

    def build_id_entries(self, kind):
        return b"".join(
            self.machine.record(kind, self.machine.pack("i20sB3x", -1, bytes.fromhex(text),
                                                        len(text) // 2) + padded(path) + bytes(4),
                                1 << 15 | 2)
            for path, text in self.build_ids.items())

    def features(self):
        machine = self.machine
        names = b"".join(self.attribute(event) + machine.pack("I", 1) + machine.text(event.name)
                         + machine.words(0x101 + index) for index, event in enumerate(self.events))
        return {3: machine.text("router"), 4: machine.text("6.1.0-made"),
                6: machine.text(machine.name), 7: machine.pack("II", 4, 4),
                10: machine.words(32768), 12: machine.pack("II", len(self.events), 112) + names}

    def write_pipe(self, path):
        machine, formats = self.machine, self.tracing_data()
        start = [machine.record(64, self.attribute(event) + machine.words(0x101 + index))
                 for index, event in enumerate(self.events)]
        start += [machine.record(80, machine.words(number) + data + bytes(-len(data) % 8))
                  for number, data in self.features().items()]
        start += [machine.record(66, machine.pack("I4x", len(formats))) + formats] * bool(formats)
        Path(path).write_bytes(machine.words(int.from_bytes(b"PERFILE2", "little"), 16)
                               + b"".join([*start, self.build_id_entries(67), *self.records]))

    def write_file(self, path, records, more):
        machine, data = self.machine, b"".join(records)
        features = {1: self.tracing_data(), 2: self.build_id_entries(0), **self.features(), **more}
        features = {number: content for number, content in features.items() if content}
        ids = machine.words(*range(0x101, 0x101 + len(self.events)))
        events = b"".join(self.attribute(event) + machine.words(104 + 8 * index, 8)
                          for index, event in enumerate(self.events))
        start = 104 + len(ids) + len(events)
        bits, width = sum(1 << number for number in features), 8 * machine.long
        header = machine.words(int.from_bytes(b"PERFILE2", "little"), 104, 128, 104 + len(ids),
                               len(events), start, len(data), 0, 0)
        header += b"".join(machine.pack("L", bits >> at & 2**width - 1)
                           for at in range(0, 256, width))
        table, offset = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            table += machine.words(offset, len(content))
            offset += len(content)
        Path(path).write_bytes(header + ids + events + data + table + b"".join(features.values()))

    def write(self, path="perf.data", layout="file"):
        """The layouts are those of `perf record` with no flag, `-o -`, `-z` and `--threads`."""
        machine = self.machine
        if layout == "pipe":
            self.write_pipe(path)
        elif layout == "zstd":
            self.write_file(path, [machine.record(81, zstd_frame(b"".join(self.records)))],
                            {27: machine.pack("5I", 0, 1, 1, 1, 1 << 20)})
        elif layout == "folder":
            Path(path).mkdir()
            self.write_file(f"{path}/data", [machine.record(68)], {24: machine.words(1)})
            for ring in 0, 1:
                Path(f"{path}/data.{ring}").write_bytes(b"".join(self.records[ring::2]))
        else:
            self.write_file(path, self.records, {})
        return Path(path)


def two_events(machine, id_field=IDENTIFIER):
    """The samples of its events have different layouts, so each must be known by its id."""
    made = Made(machine, [Event(fields=CALLCHAIN), Event("cycles", 0, 0, BRANCHES)], id_field)
    made.build_ids = {"/usr/sbin/absent": "0123456789abcdef" * 2 + "01234567"}
    made.comm("worker")
    made.map("/usr/sbin/absent", 0x400000, 0x10000)
    made.sample(0x80100010, chain=[IN_KERNEL, 0x80100010, 0x80100220, IN_USER, 0x400330], misc=1)
    made.sample(0x400440, event=1, branches=[(0x400110, 0x400220, True, 300),
                                             (0x400230, 0x400000, False, 5)])
    made.sample(0x400550, chain=[IN_USER, 0x400550, 0x400660])
    return made


def traced(machine):
    """A tracepoint with a field of each kind."""
    fields = [("long result", "l"), ("const char * why", "L"), ("u64 total", "Q"),
              ("short delta", "h"), ("u16 port", "H"), ("u32 counts[2]", "2I"),
              ("__data_loc char[] path", "I"), ("__data_loc u16[] sizes", "I"),
              ("__data_loc unsigned long[] cpus", "I"), ("char comm[4]", "4s"),
              ("__u8 peer[28]", "28s")]
    text = ('"%ld %s %llu %hd %u %u %s %s %s %s %pISpc", REC->result, REC->why, REC->total, '
            "REC->delta, REC->port, REC->counts[1], __get_str(path), "
            "__print_array(__get_dynamic_array(sizes), 2, 2), __get_bitmask(cpus), REC->comm, "
            "REC->peer")
    made = Made(machine, [Event("made:demo", 2, 300, RAW,
                                format=tracepoint_format(machine, "demo", 300, fields, text))],
                printk_formats=b'0x80501000 : "because"\n')
    end = 72 + 2 * machine.long
    peer = machine.pack("H", 2) + struct.pack(">H4B", 8080, 192, 168, 1, 7)
    cpus = machine.pack("2L", 5, 1) if machine.long == 4 else machine.words(1 << 32 | 5)
    made.sample(0x400000, raw=raw_data(machine, 300, machine.pack(
        "lLQhH2I3I4s28s", -2, 0x80501000, 2**40 + 1, -300, 443, 7, 70000, 8 << 16 | end,
        4 << 16 | end + 8, 8 << 16 | end + 12, b"abc", peer)
        + b"/etc/os\0" + machine.pack("2H", 0x102, 0x304) + cpus))
    return made


if __name__ == "__main__":
    two_events(MIPS).write("big-file-perf.data")
    two_events(S390X, ID).write("big-zstd-perf.data", "zstd")
    traced(MIPS).write("big-pipe-perf.data", "pipe")
    traced(S390X).write("big-traced-perf.data")
