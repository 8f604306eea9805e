"""Reads an undamaged recording as docs/format.md and docs/serial.md specify it."""
import base64
import re
import struct
from types import SimpleNamespace

from lean_decoder import LeanModel
from range_decoder import MASK, expand
from sample_decoder import (AUX, BRANCHES, CALLCHAIN, CPU, INTERRUPT, IP, RAW, READ, SCALARS, STACK,
                            TID, TIME, USER, Model)

PREAMBLES = [b"\x89PFL\r\n\x1a\n" + struct.pack("<HH", version, 0xffff - version)
             for version in (1, 2)]
METADATA, SAMPLES = 2, 3
STARTS_SEGMENT, COMPRESSED, PAIRED = 1, 2, 4
SAMPLE, ROUND, OUTER_STACK, TRIGGER = 9, 68, 1034, 1035
FRESH, LEAN = 1, 2
BIG_ENDIAN = 4


def checksum(seed, data):
    register = seed ^ MASK
    for byte in data:
        register ^= byte
        for _ in range(8):
            register = register >> 1 ^ 0xc96c5795d7870f42 * (register & 1)
    return struct.pack("<Q", register ^ MASK)


def unarmor(text):
    data = b""
    for digits in re.findall(r"\{(\S{76})\}", text):
        line = base64.b64decode(digits)
        assert checksum(0, line[:54])[:3] == line[54:]
        if line[0] & 15 != 15:
            data += line[2:2 + line[1]]
    return data


def chunks_of(data):
    at = len(PREAMBLES[0])
    assert data[:at] in PREAMBLES
    while at < len(data):
        sync, first, second, sequence, identity = struct.unpack_from("<4sIIIQ", data, at)
        end = at + 32 + (first >> 8)
        assert sync == b"\xf7pf\xc1" and checksum(0, data[at:at + 24]) == data[at + 24:at + 32]
        yield SimpleNamespace(start=at, end=end + 8, kind=first & 255, flags=second & 255,
                              size=second >> 8, payload=data[at + 32:end],
                              seed=identity ^ sequence, checksum=data[end:end + 8])
        at = end + 8


def records_in(chunk, stored):
    data = expand(stored, chunk.size) if chunk.flags & COMPRESSED else stored
    at = 0
    while at < len(data):
        size, = struct.unpack_from("<H", data, at + 6)
        yield data[at:at + size]
        at += size + 7 & -8


def record(kind, body=b"", misc=0):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def pack_words(*words):
    return struct.pack(f"<{len(words)}Q", *words)


def build_sample(sample):
    """Lays a sample's fields out as perf_event_open(2) does."""
    kinds, _, branch_kinds, *_ = sample["layout"]
    bits = {**SCALARS, "ip": IP, "task": TID, "time": TIME, "cpu": CPU}
    task = sample["task"]
    sample = {**sample, "task": task >> 32 | (task << 32 & MASK)}

    def scalars(*names):
        return pack_words(*(sample[name] for name in names if kinds & bits[name]))

    def counted(name, unit, code="Q"):
        return struct.pack(f"<{code}", len(sample[name]) // unit) + sample[name]

    def registers(name):
        return pack_words(sample[name][0], *sample[name][1].values())

    body = scalars("identifier", "ip", "task", "time", "address", "id", "stream_id", "cpu",
                   "period")
    body += sample["read"] if kinds & READ else b""
    body += counted("callchain", 8) if kinds & CALLCHAIN else b""
    body += counted("raw", 1, "I") if kinds & RAW else b""
    if kinds & BRANCHES:
        body += pack_words(len(sample["branches"]) // 24)
        body += pack_words(sample["branch_index"]) if branch_kinds & 1 << 17 else b""
        body += sample["branches"] + sample["counters"]
    body += registers("user") if kinds & USER else b""
    body += scalars("room")
    if kinds & STACK and sample["room"]:
        body += sample["dump"].ljust(sample["room"], b"\0") + pack_words(len(sample["dump"]))
    body += scalars("weight", "source", "transaction")
    body += registers("interrupt") if kinds & INTERRUPT else b""
    body += scalars("physical", "cgroup", "data_page", "code_page")
    body += counted("aux", 1) if kinds & AUX else b""
    return record(SAMPLE, body + sample["rest"], sample["misc"])


def split_samples_chunk(payload):
    size = at = 0
    while not at or payload[at - 1] & 128:
        size |= (payload[at] & 127) << 7 * at
        at += 1
    return payload[at:at + size], payload[at + size:]


def swapped(data, width):
    return b"".join(word[::-1] if len(word := data[at:at + width]) == width else word
                    for at in range(0, len(data), width))


def in_big_endian(sample):
    abi, _ = sample["user"] or (0, {})
    for name, width in ("dump", 4 if abi == 1 else 8), ("raw", 8), ("aux", 8):
        sample[name] = sample[name] and swapped(sample[name], width)
    return sample


def read(data):
    """Gives each record's bytes, or for a coded sample its fields."""
    for chunk in chunks_of(data):
        assert checksum(chunk.seed, chunk.payload) == chunk.checksum
        if chunk.kind != SAMPLES:
            metadata = records_in(chunk, chunk.payload)
            if not chunk.flags & PAIRED:
                yield from metadata
            continue
        coded, stored = split_samples_chunk(chunk.payload)
        plain = records_in(chunk, stored)
        (_, count, flags), coded = struct.unpack_from("<IHH", coded), coded[8:]
        if flags & FRESH:
            dense, coded = Model(*struct.unpack_from("<III", coded)), coded[12:]
        if flags & FRESH and flags & LEAN:
            lean, coded = LeanModel(*struct.unpack_from("<BBH", coded)), coded[4:]
        if flags & LEAN:
            end = 2 + struct.unpack_from("<H", coded)[0]
            lean.start(coded[2:end])
            coded = coded[end:]
        dense.start(coded)
        for _ in range(count):
            item = (lean if flags & LEAN else dense).item()
            if item in (0, 4, 6, 7):
                sample = (lean.sample(dense) if item == 4 else lean.echo() if item == 6
                          else dense.sample())
                if item == 7:
                    sample = lean.remember(lean.plain(8), sample)
                yield in_big_endian(sample) if flags & BIG_ENDIAN else sample
            elif item == 5:
                body = lean.outer_stack()
                if flags & BIG_ENDIAN:
                    body = body[:32] + swapped(body[32:], body[24])
                yield record(OUTER_STACK, body)
            else:
                yield record(ROUND) if item == 1 else next(plain if item == 2 else metadata)
        yield from metadata


def samples_of(data):
    return [item for item in read(data) if isinstance(item, dict)]


def triggers_of(data):
    names = "time realtime address duration pid tid signal code flags kind serial others dropped"
    layout = struct.Struct("<8x4Q3Ii5I")
    return [dict(zip(names.split(), layout.unpack_from(item)),
                 event=item[layout.size:].split(b"\0")[0].decode())
            for item in read(data)
            if not isinstance(item, dict) and struct.unpack_from("<I", item)[0] == TRIGGER]
