"""Made-up samples with every field. The recordings in version-N.txt are made of these."""
import hashlib
import itertools
import struct

from range_decoder import MASK
from sample_decoder import IP, SCALARS, STACK, TID, TIME
from second_reader import ROUND, build_sample, pack_words, record

BP, SP, PC = 6, 7, 8
REGISTERS = [0, 1, BP, SP, PC]
REGISTER_MASK = sum(1 << number for number in REGISTERS)
BASICS = SCALARS["identifier"] | IP | TID | TIME | SCALARS["period"] | 1 << 7
LAYOUTS = [
    (BASICS | 1 << 5 | 1 << 12 | STACK, 0, 0, REGISTER_MASK, 0),
    (2**24 - 1 & ~STACK, 0, 1 << 17, REGISTER_MASK, REGISTER_MASK),
    (BASICS | STACK, 0, 0, 0, 0),
]
ROOM = 4096
TASKS = [(70, 70, 8), (70, 71, 8), (70, 72, 8), (90, 90, 4), (95, 95, 8), (96, 96, 8)]
TEXT = b"PATH=/usr/local/bin:/usr/bin:/bin\0LANG=C.UTF-8\0TERM=vt100\0"


class Maker:
    def __init__(self):
        self.counter = itertools.count()
        self.stacks = {}

    def random(self, limit=2**64):
        digest = hashlib.sha256(b"%d" % next(self.counter)).digest()
        return int.from_bytes(digest[:8], "little") % limit

    def word(self, top=0):
        return [self.random(), self.random(300), self.random() & 0xfff00000fff, -self.random(999),
                int.from_bytes(TEXT[self.random(40):][:8], "little"), top - 8 * self.random(64),
                0x401000 + 77 * self.random(30), 0x401000 + 77 * self.random(5),
                0x5581a0000000 + 16 * self.random(90), 0][self.random(10)] & MASK

    def words(self, count):
        return pack_words(*(self.word() for _ in range(count)))

    def dump(self, tid, width, top):
        """Threads start alike, and change mostly at their inner ends."""
        stack = self.stacks.setdefault(tid, bytearray(bytes(ROOM - 64) + TEXT.ljust(64, b"\0")))
        start = ROOM - width * (self.random(12) + 3000 // width)
        for reach in (16, 16, 16, 16, 40, 300):
            at = start + width * self.random(reach)
            stack[at:at + width] = pack_words(self.word(top - ROOM + at + 256))[:width]
        return top - ROOM + start, bytes(stack[start:ROOM - 3 * (self.random(9) == 0)])

    def sample(self, number):
        event = [0, 0, 0, 0, 0, 1, 0, 2][number % 8]
        pid, tid, width = TASKS[self.random(len(TASKS))]
        sp, dump = self.dump(tid, width, (0x7ffc << 32 if width == 8 else 0xbf << 24) + (tid << 20))
        ip = 0x401000 + self.random(3000)
        values = [self.word() % 256**width for _ in range(3)] + [sp, ip + (number % 5 == 0)]
        registers = (width // 4, dict(zip(REGISTERS, values)))
        return {
            **{name: self.word() for name in SCALARS}, "layout": LAYOUTS[event], "misc": 2,
            "identifier": event + 1, "id": event + 1, "task": pid << 32 | tid, "cpu": tid % 2,
            "time": 5 * 10**9 + number * 10**6 + self.random(900), "period": 10**6, "ip": ip,
            "room": ROOM, "dump": dump, "user": registers, "interrupt": registers,
            "callchain": pack_words(MASK - 511, ip, *[0x401100] * self.random(4)),
            "read": pack_words(number), "raw": self.words(3)[:20], "branches": self.words(6),
            "branch_index": number, "counters": b"", "aux": self.words(1), "rest": b"",
        }


def samples():
    maker = Maker()
    return [maker.sample(number) for number in range(96)]


def attribute(layout):
    kinds, read_format, branch_kinds, user, interrupt = layout
    return struct.pack("<IIQQQQQ24xQQIIQ8x", 1, 112, 0, 10**6, kinds, read_format, 0,
                       branch_kinds, user, ROOM * bool(kinds & STACK), 0, interrupt)


def perf_data():
    """The samples as perf would pipe them."""
    records = [record(64, attribute(layout) + pack_words(number))
               for number, layout in enumerate(LAYOUTS, 1)]
    records.append(record(80, pack_words(6) + struct.pack("<I", 12) + b"x86_64".ljust(12, b"\0")))
    records += [record(3, struct.pack("<II", pid, tid) + b"task-%d\0" % tid)
                for pid, tid, _ in TASKS]
    for number, sample in enumerate(samples()):
        records.append(build_sample(sample))
        if number % 10 == 9:
            records.append(record(ROUND))
    return b"PERFILE2" + pack_words(16) + b"".join(records)
