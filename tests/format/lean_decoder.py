"""The lean stream of a coded part, as docs/lean-coder.md specifies it."""
import struct
from collections import defaultdict
from types import SimpleNamespace

from range_decoder import MASK
from sample_decoder import CALLCHAIN, CPU, HALF, IP, STACK, TID, TIME, USER, unzigzag

ITEM, AREA, ADDRESS, DATA, JUMP, TOP, SIZE, THREAD, FIELD, LAYOUT, CLOCK, PC, REGISTERS = range(
    1, 14)
ECHO = 14
WEIGHT = 1 << 14
ERASED, POINTER, KNOWN, ZERO, END, SPELLED = 0, 0x4000, 0x8000, 0xc000, 0xc001, 0xc002
WHOLE, CHAIN, SIEVED = 0, 1, 2
BLOCK = 4096
FIELDS = ["event", "pid", "cpu", "misc", "identifier", "period", "room", "abi", "mode"]
LEAN_TYPE = IP | TID | TIME | CPU | 1 << 16 | 1 << 8 | CALLCHAIN | USER | STACK


def scatter(key):
    key = key * 0x9e3779b1 & HALF
    return key ^ key >> 15


def within(family, detail):
    return family + (detail << 5) & HALF


class Bits:
    """Odds are named by any key, and outlive the input."""

    def __init__(self, table_bits):
        self.odds, self.tree_mask = defaultdict(lambda: 0x8000), (4 << table_bits) - 1

    def start(self, data):
        self.bytes, self.low, self.range = iter(data[4:]), int.from_bytes(data[:4], "big"), HALF

    def widen(self):
        while self.range < 2**24:
            self.low, self.range = self.low << 8 | next(self.bytes), self.range << 8

    def bit(self, *key):
        odds = self.odds[key]
        rate = (odds % 8 + 3) // 2
        odds += odds % 8 < 7
        bound = (self.range >> 16) * odds
        if value := self.low < bound:
            self.range, self.odds[key] = bound, odds + (0xffff - odds >> rate & ~7)
        else:
            self.low, self.range = self.low - bound, self.range - bound
            self.odds[key] = odds - (odds >> rate & ~7)
        self.widen()
        return int(value)

    def plain(self, bits):
        self.range >>= bits
        value, self.low = divmod(self.low, self.range)
        self.widen()
        return value

    def tree(self, context, bits):
        start, node = scatter(context) & self.tree_mask, 1
        for _ in range(bits):
            node = 2 * node + self.bit(start + node)
        return node - 2**bits

    def size(self, context):
        length = self.tree(context, 4)
        length += self.tree(~context, 6) if length == 15 else 0
        value = int(length > 0)
        for left in range(length - 1, 0, -16):
            value = value << min(left, 16) | self.plain(min(left, 16))
        return value

    def near(self, context, base):
        return base + unzigzag(self.size(context)) & MASK


class Tokens(Bits):
    def __init__(self, table_bits):
        super().__init__(table_bits)
        self.table_bits, self.sites = table_bits, {}
        self.addresses, self.count, self.areas = [0] * 2**table_bits, 0, [0] * 7

    def holds(self, context, place):
        site = self.sites.get((context + place) % (2 << self.table_bits))
        return (site.check if site else 0) == (context & HALF) >> 19

    def site(self, context, place=0):
        number = (context + place) % (2 << self.table_bits)
        if not self.holds(context, place) or number not in self.sites:
            self.sites[number] = SimpleNamespace(check=(context & HALF) >> 19, record=0,
                                                 tokens=[0, 0, 0])
        return self.sites[number]

    def learn(self, site, token):
        site.record = (site.record << 1 | (site.tokens[0] == token)) % 8
        site.tokens.pop(site.tokens.index(token) if token in site.tokens[:2] else 2)
        site.tokens.insert(0, token)
        return token

    def address(self, token):
        return self.addresses[token % len(self.addresses)]

    def new_address(self, site, use):
        area = self.tree(within(AREA, use), 3)
        base = self.areas[area] if area < 7 else self.address(site.tokens[0])
        low = self.plain(8)
        address = (self.near(within(ADDRESS, 2 * use + (area < 7)), base >> 8) << 8 | low) & MASK
        if area < 7:
            self.areas = [address, *self.areas[:area], *self.areas[area + 1:]]
        place, self.count = self.count % len(self.addresses), self.count + 1
        self.addresses[place] = address
        return KNOWN + place

    def missed(self, site, use):
        def asked(number):
            return self.bit("missed", use, site.tokens[0] >> 14, number)

        if asked(0):
            return KNOWN + self.plain(min(self.count.bit_length(), self.table_bits))
        if asked(1):
            return POINTER + self.plain(next((5 + 3 * i for i in range(3) if not asked(4 + i)), 14))
        return self.new_address(site, use) if asked(2) else END if asked(3) else SPELLED

    def token(self, site, use, unlike=ERASED):
        for rank, guess in enumerate(site.tokens):
            if not guess:
                break
            if guess != unlike and self.bit("guessed", use, rank, guess >> 14, site.record):
                return self.learn(site, guess)
        return self.learn(site, self.missed(site, use))

    def value(self, token, address, width):
        return self.address(token) if token >> 14 == 2 else address + (token - POINTER) * width


class Walk:
    """One stack. `at` counts the words of the block that are still to come."""

    def __init__(self, model, mode, width, owner, top):
        self.model, self.mode, self.width, self.address = model, mode, width, top
        self.anchor, self.place, self.quiet, self.last = scatter(owner), 0, 6, 0
        base, self.erased, data = self.anchor + (top >> 40), int(mode == SIEVED), b""
        ends = False
        while not ends:
            self.address = self.address - BLOCK & MASK
            self.key = (base + self.address // BLOCK) % 2**28 | (8 | mode << 1 | width >> 3) << 28
            self.block, self.at = model.block(self.key, self.erased, BLOCK // width), BLOCK // width
            self.block.record <<= 1
            while not ends and (self.step() or (self.at and self.jump())):
                ends = not self.change()
            words = self.block.words[self.at + 1 if ends else 0:]
            data = struct.pack(f"<{len(words)}{'Q' if width == 8 else 'I'}", *words) + data
        self.start, self.data = top - len(data) & MASK, data

    def anchor_at(self, at):
        if self.block.tokens[at] >> 14 == 2:
            self.anchor, self.place = scatter(self.block.words[at]), 0
            return True
        return False

    def step(self):
        while self.at and self.quiet < 5:
            self.at -= 1
            if self.model.bit("changed", self.last, self.quiet, self.block.tokens[self.at] >> 14):
                return True
            self.place, self.quiet = self.place + 1, self.quiet + 1
            self.anchor_at(self.at)
        return False

    def jump(self):
        model, left = self.model, self.at
        recency = 0 if self.quiet > 5 else 1 if left < BLOCK // self.width else 2
        if not model.bit("block", recency, self.block.record >> 1 & 7):
            self.place += left
            return False
        site = model.site(~self.anchor)
        for rank, token in enumerate(site.tokens):
            self.at = left - 1 - (token - self.place) % 65536
            if self.at >= 0 and model.bit("jumped", rank, site.record):
                break
        else:
            self.at = model.tree(within(JUMP, self.key), 9 if self.width == 8 else 10)
        self.place += left - 1 - self.at
        model.learn(site, self.place % 65536)
        for above in range(self.at + 1, min(left, self.at + 16)):
            if self.anchor_at(above):
                self.place = above - self.at - 1
                break
        self.block.record |= 1
        return True

    def change(self):
        model, block, at = self.model, self.block, self.at
        old, address, place = block.tokens[at], self.address + at * self.width, self.place
        self.quiet, self.place = 0, place + 1
        if model.bit("blank", self.last, old >> 14, at % 2, model.holds(self.anchor, place)):
            is_zero = old == ERASED if old in (ERASED, ZERO) else at % 2 and model.bit("zero")
            block.tokens[at], block.words[at] = (ZERO, 0) if is_zero else (ERASED, self.erased)
            self.last = 0
            return True
        site = model.site(self.anchor, place)
        token = model.token(site, 0, ERASED if old == SPELLED else old)
        if token == END:
            return False
        word = (model.near(DATA, block.words[at] if self.mode == WHOLE else address)
                if token == SPELLED else model.value(token, address, self.width))
        block.tokens[at], block.words[at] = token, word % 256**self.width
        self.last = 1 if site.record & 1 else 3 if token >> 14 == 2 else 2
        self.anchor_at(at)
        return True


def new_thread():
    return dict.fromkeys(["tid", "next", "time", "step", "stack_end", "top", "outer", *FIELDS], 0)


class LeanModel(Tokens):
    def __init__(self, table_bits, set_bits, ways):
        super().__init__(table_bits)
        self.sets, self.ways = [{} for _ in range(2**set_bits)], ways  # least recently used first
        self.threads, self.layouts = defaultdict(new_thread), {}
        self.last = SimpleNamespace(item=0, run=0, tid=0, base=0, time=0)
        self.echoes = defaultdict(lambda: SimpleNamespace(next=0))
        self.echo_slot = self.echo_time = 0

    def block(self, key, erased, count):
        blocks = self.sets[key % len(self.sets)]
        block = blocks.pop(key, None) or SimpleNamespace(record=0, words=[erased] * count,
                                                         tokens=[ERASED] * count)
        if len(blocks) == self.ways:
            del blocks[next(iter(blocks))]
        blocks[key] = block
        return block

    def item(self):
        last = self.last
        if self.bit("lean", last.run):
            last.run = min(last.run + 1, 63)
            return 4
        last.item, last.run = self.tree(within(ITEM, 4 if last.run else last.item), 3), 0
        return last.item

    def remember(self, number, sample):
        slot = self.echoes[number]
        slot.sample, slot.step = sample, sample["time"] - self.echo_time & MASK
        self.echoes[self.echo_slot].next = number
        self.echo_slot, self.echo_time = number, sample["time"]
        return sample.copy()

    def echo(self):
        number = self.echoes[self.echo_slot].next
        if not self.tree(within(ECHO, 4 * self.echo_slot), 1):
            number = self.tree(within(ECHO, 3), 8)
        slot = self.echoes[number]
        sample = slot.sample.copy()
        sample["time"] = self.near(within(ECHO, 4 * number + 1), self.echo_time + slot.step)
        if sample["layout"][0] & WEIGHT:
            sample["weight"] = self.near(within(ECHO, 4 * number + 2), sample["weight"])
        return self.remember(number, sample)

    def thread(self):
        before, tid = self.threads[self.last.tid % 64], self.last.tid
        if not self.bit("same thread"):
            if not self.bit("next thread"):
                before["next"] = self.near(THREAD, tid) & HALF
            tid = before["next"]
        thread = self.threads[tid % 64]
        if thread["tid"] != tid:
            thread.update(before, tid=tid)
        self.last.tid = tid
        changed = self.bit("new fields") and self.tree(within(FIELD, 9), 9)
        for i, name in enumerate(FIELDS):
            if changed >> i & 1:
                thread[name] = self.near(within(FIELD, i + 16 * (thread[name] % 4 + 1)),
                                         tid if name == "pid" else thread[name])
        return thread

    def time(self, thread):
        last = self.last
        last.base = self.bit("other base", last.base) and 1 + self.bit("third base", last.base)
        base = [thread["time"] + thread["period"], thread["time"] + thread["step"], last.time]
        high = self.near(within(CLOCK, last.base), (base[last.base] & MASK) >> 8)
        last.time = (high << 8 | (self.bit("fine time") and self.plain(8))) & MASK
        thread["step"], thread["time"] = last.time - thread["time"], last.time
        return last.time

    def placed_stack(self, thread, which, width):
        if self.bit("new top"):
            thread[which] = self.near(TOP, thread[which])
        return Walk(self, thread["mode"], width, thread["pid"], thread[which] * BLOCK & MASK)

    def dump(self, thread, width):
        """The walk, the stack pointer and the bytes. Those below the first whole word are zeros."""
        walk = self.placed_stack(thread, "top", width)
        to_end, skipped = thread["stack_end"] - walk.start & MASK, 0
        if self.bit("usual size", to_end >= thread["room"]):
            size = min(to_end, thread["room"])
        else:
            skipped = self.tree(within(SIZE, 2), 3)
            size = self.near(within(SIZE, 3), len(walk.data))
            thread["stack_end"] = walk.start - skipped + size
        return walk, walk.start - skipped, (bytes(skipped) + walk.data)[:size]

    def pc(self, context):
        stretch = self.address(self.token(self.site(scatter(context)), 2))
        return stretch << 6 | self.tree(within(PC, stretch), 6)

    def registers(self, count, pc, sp, width):
        context, values = scatter(within(REGISTERS, pc >> 8)), [0] * count
        for first in range(0, count, 16):
            site = self.site(~context, first // 16)
            rank = next((rank for rank in range(3) if self.bit("mask", rank, site.record)), 3)
            mask = site.tokens[rank] if rank < 3 else self.plain(min(count - first, 16))
            self.learn(site, mask)
            for place in (first + i for i in range(16) if mask >> i & 1):
                token = self.token(self.site(context, place), 1)
                values[place] = 1 if token == END else self.value(token, sp, width) & MASK
        return values

    def sample(self, dense):
        thread, pc = self.thread(), 0
        if self.bit("new layout"):
            self.layouts[thread["event"] % 16] = [self.size(LAYOUT) for _ in range(6)]
        layout = self.layouts[thread["event"] % 16]
        sample = dense.sample(LEAN_TYPE) if self.bit("dense part") else defaultdict(int, rest=b"")
        sample.update({name: thread[name] for name in FIELDS[2:7]}, layout=layout, user=(0, {}),
                      task=thread["pid"] << 32 | thread["tid"], time=self.time(thread), dump=b"",
                      callchain=b"")
        if layout[0] & USER and thread["abi"]:
            width = 4 if thread["abi"] == 1 else 8
            walk, sp, sample["dump"] = self.dump(thread, width)
            pc = self.pc(walk.anchor + walk.place)
            numbers = [number for number in range(64) if layout[3] >> number & 1]
            values = dict(zip(numbers, self.registers(len(numbers), pc, sp, width)))
            sample["user"] = thread["abi"], {**values, layout[5] % 256: pc, layout[5] >> 8: sp}
        if layout[0] & CALLCHAIN and self.bit("has chain", thread["misc"] % 8):
            owner = thread["cpu"] if thread["room"] > BLOCK else thread["tid"]
            sample["callchain"] = Walk(self, CHAIN, 8, owner, 0).data
        if len(sample["callchain"]) > 8:
            pc, = struct.unpack_from("<Q", sample["callchain"], 8)
        sample["ip"] = pc if self.bit("usual ip", thread["misc"] % 8) else self.pc(thread["tid"])
        return sample

    def outer_stack(self):
        """The body of its record."""
        thread = self.thread()
        time, width = self.time(thread), 8 if self.bit("wide words") else 4
        flags = self.size(within(SIZE, 5))
        walk = self.placed_stack(thread, "outer", width)
        words = walk.data[:len(walk.data) - self.size(within(SIZE, 6))]
        return struct.pack("<IIQQII", thread["pid"], thread["tid"], time, walk.start, width,
                           flags) + words
