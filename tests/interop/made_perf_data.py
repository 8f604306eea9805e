"""Makes the perf.data files that this machine's perf cannot, and takes files apart."""
import struct
from pathlib import Path

SAMPLE, COMM, ROUND, AUXTRACE, COMPRESSED, COMPRESSED2 = 9, 3, 68, 71, 81, 83
IP_TID_TIME_CPU_PERIOD = 0x187
RAW = 0x400
SAMPLE_ID_ALL = 1 << 18

SWITCH_ID = 300
SWITCH_FORMAT = b"""name: sched_switch
ID: 300
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;
\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;
\tfield:int prev_prio;\toffset:28;\tsize:4;\tsigned:1;
\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;
\tfield:char next_comm[16];\toffset:40;\tsize:16;\tsigned:0;
\tfield:pid_t next_pid;\toffset:56;\tsize:4;\tsigned:1;
\tfield:int next_prio;\toffset:60;\tsize:4;\tsigned:1;

print fmt: "%s:%d to %s:%d", REC->prev_comm, REC->prev_pid, REC->next_comm, REC->next_pid
"""
HEADER_PAGE = b"""\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;
"""


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def attr(kind=1, config=0, sample_type=IP_TID_TIME_CPU_PERIOD, size=112, flags=0, read_format=0):
    start = struct.pack("<IIQQQQQ", kind, size, config, 1000, sample_type, read_format,
                        SAMPLE_ID_ALL | flags)
    return start.ljust(size, b"\0")


def sample(time, tid=7, rest=b""):
    return record(SAMPLE, struct.pack("<QIIQQQ", 0x401000, tid, tid, time, 1, 1000) + rest, misc=2)


def sized(data, width="Q"):
    return struct.pack(f"<{width}", len(data)) + data


def tracing_data(*formats):
    formats = formats or [SWITCH_FORMAT]
    return (b"\x17\x08Dtracing0.6\0" + struct.pack("<BBI", 0, 8, 4096)
            + b"header_page\0" + sized(HEADER_PAGE) + b"header_event\0" + sized(b"none\n")
            + struct.pack("<II", 0, 1) + b"sched\0" + struct.pack("<I", len(formats))
            + b"".join(map(sized, formats)) + sized(b"", "I") + sized(b"", "I") + sized(b""))


def write_file(path, attribute, records, features=None):
    features = dict(sorted((features or {}).items()))
    data = b"".join(records)
    entry = attribute + struct.pack("<QQ", 0, 0)
    start = 104 + len(entry)
    header = b"PERFILE2" + struct.pack("<8Q", 104, len(entry), 104, len(entry), start, len(data),
                                       0, 0)
    header += sum(1 << number for number in features).to_bytes(32, "little")
    table, offset = b"", start + len(data) + 16 * len(features)
    for content in features.values():
        table += struct.pack("<QQ", offset, len(content))
        offset += len(content)
    Path(path).write_bytes(header + entry + data + table + b"".join(features.values()))
    return Path(path)


def write_switches(path, piped=False, switch_format=SWITCH_FORMAT):
    """Task 7, "ping", and task 8, "pong", take turns on CPU 1, at 1, 2, 3 and 4 seconds."""
    records = []
    for turn in range(4):
        (old, old_name), (new, new_name) = [(7, b"ping"), (8, b"pong")][::1 - 2 * (turn % 2)]
        raw = struct.pack("<HBBi16siiq16sii4x", SWITCH_ID, 0, 0, old, old_name, old, 120, 1,
                          new_name, new, 120)
        records.append(sample((turn + 1) * 10**9, old, sized(raw, "I")))
    attribute = attr(2, SWITCH_ID, IP_TID_TIME_CPU_PERIOD | RAW)
    formats = tracing_data(switch_format)
    if not piped:
        return write_file(path, attribute, records, {1: formats})
    formats += bytes(-len(formats) % 8)
    Path(path).write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + record(64, attribute)
                           + record(66, struct.pack("<I", len(formats))) + formats
                           + b"".join(records))
    return Path(path)


def data_section(content):
    if struct.unpack_from("<Q", content, 8)[0] == 16:
        return 16, len(content)
    start, size = struct.unpack_from("<QQ", content, 40)
    return start, start + size


def records_of(path):
    """Each record's offset, type and bytes; for a trace buffer, with the trace."""
    content = Path(path).read_bytes()
    at, end = data_section(content)
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", content, at)
        if kind == AUXTRACE:
            size += struct.unpack_from("<Q", content, at + 8)[0]
        yield at, kind, content[at:at + size]
        at += size
