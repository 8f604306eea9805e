"""Makes the perf.data of a `perf sched record` in which every moment is known."""
import struct

import made_events as made
from made_perf_data import RAW, SWITCH_FORMAT, SWITCH_ID, sized, tracing_data

WAKING_ID = SWITCH_ID + 1
WAKING_FORMAT = SWITCH_FORMAT.partition(b"\n\n")[0].replace(b"switch", b"waking").replace(
    b"%d" % SWITCH_ID, b"%d" % WAKING_ID) + b"""

\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;
\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;
\tfield:int prio;\toffset:28;\tsize:4;\tsigned:1;
\tfield:int target_cpu;\toffset:32;\tsize:4;\tsigned:1;

print fmt: "%s:%d", REC->comm, REC->pid
"""
READY, ASLEEP = 0, 1
IN_HARD_INTERRUPT = 8


class Schedule:
    """`names` has each thread's, by its id. All run on CPU 0, at nice 0."""

    def __init__(self, names):
        self.names, self.records, self.running = {0: b"swapper", **names}, [], 0

    def switch(self, time, tid, left=ASLEEP):
        old, self.running = self.running, tid
        fields = struct.pack("<HBBi16siiq16sii4x", SWITCH_ID, 0, 0, old, self.names[old], old, 120,
                             left if old else READY, self.names[tid], tid, 120)
        self.records.append(made.sample(0, time, old, 0, 1, sized(fields, "I")))

    def wake(self, time, tid, flags=0):
        fields = struct.pack("<HBBi16siii", WAKING_ID, flags, 0, self.running, self.names[tid], tid,
                             120, 0)
        self.records.append(made.sample(1, time, self.running, 0, 1, sized(fields, "I")))

    def lose(self, time):
        self.records.append(made.side_record(2, made.words(1, 5), time))

    def write(self, path="perflet.data"):
        events = [made.event(f"sched:sched_{name}", 2, number, 0, 1, RAW)
                  for name, number in [("switch", SWITCH_ID), ("waking", WAKING_ID)]]
        return made.write(path, events, self.records, {
            1: tracing_data(SWITCH_FORMAT, WAKING_FORMAT), made.OSRELEASE: made.text("6.1.0")})
