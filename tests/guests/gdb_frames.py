"""Runs in gdb: prints the frames of each core file in $CORES as one line of JSON."""
import json
import os

import gdb

MOST_FRAMES = 5000


def frames():
    frame = gdb.newest_frame()
    for _ in range(MOST_FRAMES):
        if not frame:
            return
        # gdb makes these up from the debug information. They are not on the stack.
        if frame.type() != gdb.TAILCALL_FRAME:
            place = frame.find_sal()
            yield {"address": frame.pc(), "symbol": frame.name(),
                   "is_signal": frame.type() == gdb.SIGTRAMP_FRAME,
                   "file": place.symtab and os.path.basename(place.symtab.filename),
                   "line": place.line}
        frame = frame.older()


gdb.execute("set backtrace past-main on")
for core in os.environ["CORES"].split():
    gdb.execute(f"core-file {core}", to_string=True)
    signal = gdb.parse_and_eval("$_siginfo")
    print("CORE", json.dumps({
        "signal": int(signal["si_signo"]), "code": int(signal["si_code"]),
        "address": int(signal["_sifields"]["_sigfault"]["si_addr"]), "frames": list(frames())}))
