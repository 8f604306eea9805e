"""Fingerprints and keys, as docs/format.md specifies them."""
import struct
from types import SimpleNamespace

PT_LOAD, PF_X = 1, 1


def stir(state, word):
    x = state ^ word
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15 % 2**64
    return x ^ x >> 29


def hash_of(data):
    state, whole = len(data), len(data) // 8 * 8
    for word, in struct.iter_unpack("<Q", data[:whole]):
        state = stir(state, word)
    return stir(state, int.from_bytes(data[whole:], "big"))


def segments_of(elf):
    if elf[4] == 2:
        header, entry, names = "<32xQ14xHH", "<IIQ16xQ", ("type", "flags", "offset", "size")
    else:
        header, entry, names = "<28xI10xHH", "<II8xI4xI", ("type", "offset", "size", "flags")
    start, entry_size, count = struct.unpack_from(header, elf)
    return [SimpleNamespace(**dict(zip(names, struct.unpack_from(entry, elf, at))))
            for at in range(start, start + count * entry_size, entry_size)]


def add_segment(state, elf, segment, piece_size, step):
    start = 0 if segment.offset else 64 + 56 * len(segments_of(elf))
    for at in range(start, segment.size, step):
        end = segment.offset + min(at + piece_size, segment.size)
        if end > len(elf):
            break
        state = stir(state, hash_of(elf[segment.offset + at:end]))
    return state


def module_fingerprint(elf):
    for segment in segments_of(elf):
        if segment.type == PT_LOAD and segment.flags & PF_X and segment.size:
            step = 1024 if segment.size <= 2**20 else segment.size // 64
            return add_segment(segment.size, elf, segment, 1024, step) | 1
    return 0


def cache_file_name(elf):
    state = 0
    for segment in segments_of(elf):
        if segment.type == PT_LOAD:
            state = add_segment(state, elf, segment, 4096, 4096)
    return f"code-{state:016x}.probes"
