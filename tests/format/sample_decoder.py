"""The model and the samples of a coded part, as docs/codec.md specifies them."""
import struct
from collections import defaultdict
from types import SimpleNamespace

from range_decoder import MASK, RangeDecoder, new_odds

IP, TID, TIME, READ, CALLCHAIN, CPU, RAW, BRANCHES = (1 << n for n in (0, 1, 2, 4, 5, 7, 10, 11))
USER, STACK, INTERRUPT, AUX = (1 << n for n in (12, 13, 18, 20))
SCALARS = {"identifier": 1 << 16, "address": 1 << 3, "id": 1 << 6, "stream_id": 1 << 9,
           "period": 1 << 8, "room": STACK, "weight": 1 << 14 | 1 << 24, "source": 1 << 15,
           "transaction": 1 << 17, "physical": 1 << 19, "cgroup": 1 << 21, "data_page": 1 << 22,
           "code_page": 1 << 23}
HALF = 2**32 - 1


def mix(a, b):
    return ((a ^ a >> 32) + b) * 0x9e3779b97f4a7c15 & MASK


def context_of(family, key):
    return mix(mix(key & MASK, 0), family << 32)


def index(hashed, count):
    return ((hashed & MASK) >> 32) * count >> 32


def unzigzag(number):
    return number >> 1 ^ -(number & 1)


def code_flag(address):
    return index(mix(0, address >> 20), 4096)


def zeros(*names):
    return SimpleNamespace(**dict.fromkeys(names, 0))


class Values:
    """Sites, histories and text."""

    def __init__(self, sites, history):
        self.coder = None
        self.site_count = sites
        self.sites = defaultdict(
            lambda: zeros("first", "second", "check", "way", "length", "offset"))
        self.histories = [[0] * history, [0] * history]
        self.code_flags = set()
        self.sort = self.text_size = self.match = 0
        self.text = bytearray(8192 + 8)

    def looks_like_code(self, value):
        return value >= 2**15 and code_flag(value) in self.code_flags

    def site(self, context, place):
        return self.sites[index(context + mix(0, place // 64), self.site_count - 64) + place % 64]

    def value(self, kind, context, place=0, old=0, address=0, width=8):
        site, check, coder = self.site(context, place), (context >> 24 | 1) & 255, self.coder
        if site.check != check:
            vars(site).update(first=0, second=0, check=check, way=16, length=0, offset=0)
        way = coder.symbol((kind, "ways", site.way, self.sort, old == site.first),
                           (kind, "ways", site.way))
        again = (kind, "lengths", way, site.length) if site.way == way else None
        age = 32
        if way < 5:
            value = [old, site.first, site.first & ~HALF | site.second,
                     address + site.offset * width, 0][way]
        elif way == 5:
            value = coder.uniform(8 * width)
        elif way == 6:
            value = self.text_word(width)
        elif way == 7:
            value = self.value("half", mix(context, place), 0, old >> 32, width=4) << 32
            value |= self.value("half", mix(context, place), 1, old & HALF, width=4)
        elif way < 10:
            site.length = coder.symbol(again or (kind, "ages", way))
            age = coder.sized(site.length)
            value = self.histories[way % 2][-1 - age]
        else:
            base = ([0, address, site.first, old][way - 12] if way >= 12 else
                    self.histories[way % 2][-1 - coder.sized(coder.symbol((kind, "ages", way)))])
            number = coder.number((kind, "numbers", way), again)
            site.length = min((number >> 4).bit_length(), 15)
            value = number if way == 12 else base + (unzigzag(number >> 4) << 4 | number & 15)
        value &= MASK
        if way >= 5 and way != 6 and value >= 256 and age >= 32:
            self.histories[self.looks_like_code(value)].append(value)
        self.sort = 0 if way == 0 else 1 if way < 5 else 2 if way in (8, 9) else 3
        if (value - address & MASK) // width < 256:
            site.offset = (value - address & MASK) // width
        if value != site.first:
            site.second = site.first & HALF
        site.first, site.way = value, way
        return value

    def text_word(self, width):
        how = self.coder.symbol("how")
        if how == 1:
            self.match = self.coder.uniform(13)
        word = self.text[self.match % 8192:][:width]
        for i in range(width if how == 2 else 0):
            high = self.coder.symbol(("letters", 8))
            word[i] = high << 4 | self.coder.symbol(("letters", high))
            self.text[self.text_size % 8192] = word[i]
            self.text_size += 1
        self.match += width
        return int.from_bytes(word, "little")

    def field(self, family, key):
        context = context_of(family, key)
        return self.value("field", context, old=self.site(context, 0).first)


class Shadow:
    def __init__(self, sets):
        self.sets = [{} for _ in range(sets)]  # each by tag, the least recently used first

    def place(self, owner, address):
        key = (owner >> 32) + (address & MASK) // 512 & HALF
        return self.sets[key % len(self.sets)], key | 2**31

    def use(self, owner, address):
        """The block, and whether it had to be made."""
        blocks, tag = self.place(owner, address)
        old = blocks.pop(tag, None)
        if len(blocks) == 8:
            del blocks[next(iter(blocks))]
        blocks[tag] = old or bytearray(512)
        return blocks[tag], not old

    def look(self, owner, address):
        blocks, tag = self.place(owner, address)
        return blocks.get(tag)


class Model(Values):
    def __init__(self, sites, history, sets):
        super().__init__(sites, history)
        self.odds, self.shadow, self.events = new_odds(), Shadow(sets), {}
        self.threads = defaultdict(lambda: zeros("time", "step", "ip", "sp", "stack_end"))
        self.last = zeros("item", "event", "task", "base", "time", "run")
        self.dumps = [(0, 0, 0)] * 2  # task, owner and end: the latest, and its relative

    def start(self, data):
        self.coder = RangeDecoder(data, self.odds)

    def item(self):
        self.last.item = self.coder.symbol(("item", self.last.item))
        return self.last.item

    def sample(self, left_out=0):
        last, sample = self.last, defaultdict(int)
        event = last.event = self.field(1, last.event)
        if self.coder.symbol("new_layout"):
            self.events[event % 32] = [self.field(2, i) for i in range(6)]
        sample["layout"] = layout = self.events.get(event % 32, [0] * 6)
        kinds = layout[0] & ~left_out
        last.task = kinds & TID and self.value("field", context_of(3, last.task), old=last.task)
        sample["task"], thread = last.task, self.threads[last.task % 256]
        sample["cpu"] = kinds & CPU and self.field(6, last.task & HALF)
        for family, (name, bits) in enumerate(SCALARS.items(), 18):
            sample[name] = kinds & bits and self.field(family, event << 16 | sample["cpu"] & HALF)
        sample["misc"] = self.field(4, event)
        sample["time"] = kinds & TIME and self.time(thread, sample["period"])
        sample["ip"] = kinds & IP and self.ip(thread)
        for name, family, bits in [("callchain", 7, CALLCHAIN), ("read", 8, READ), ("raw", 9, RAW),
                                   ("branches", 10, BRANCHES), ("branch_index", 11, BRANCHES),
                                   ("counters", 12, BRANCHES), ("aux", 16, AUX), ("rest", 17, 0)]:
            if kinds & bits or not bits:
                sample[name] = self.field(11, 0) if family == 11 else self.array(family, sample)
        if kinds & INTERRUPT:
            sample["interrupt"] = self.registers(14, layout[4], sample, thread)
        if kinds & USER:
            sample["user"] = self.registers(13, layout[3], sample, thread)
        if sample["room"]:
            sample["dump"] = self.dump(sample, thread)
        return sample

    def time(self, thread, period):
        last = self.last
        last.base = self.coder.symbol(("time_base", last.base))
        base = [thread.time + period, thread.time + thread.step, last.time][last.base]
        last.time = base + unzigzag(self.coder.number(("time", last.base))) & MASK
        thread.step, thread.time = last.time - thread.time, last.time
        return last.time

    def ip(self, thread):
        thread.ip = self.value("field", context_of(5, self.last.event), old=thread.ip)
        self.code_flags.add(code_flag(thread.ip))
        return thread.ip

    def array(self, family, sample):
        size, owner = self.field(family, self.last.event), context_of(family, self.last.event)
        if family == 7:
            return self.words(size, 8, context_of(7, sample["task"]), -size, sample["ip"] >> 8)
        return self.words(size, 8, owner, 0, owner)

    def registers(self, family, mask, sample, thread):
        """The ABI, and the values by register number."""
        abi = self.field(family, self.last.event)
        if not abi:
            return 0, {}
        block = memoryview(self.shadow.use(context_of(family, sample["task"]), 0)[0]).cast("Q")
        numbers = [number for number in range(64) if mask >> number & 1]
        (sp, pc), ip = divmod(sample["layout"][5], 256), sample["ip"]
        if pc in numbers:
            ip = ip if self.field(family, ~sample["misc"]) == 1 else self.ip(thread)
            block[numbers.index(pc)] = ip
        for number in sorted(set(numbers) - {pc}, key=lambda number: (number != sp, number)):
            place = numbers.index(number)
            block[place] = self.value("register", context_of(family, ip >> 8), place, block[place],
                                      thread.sp)
            if number == sp:
                thread.sp = block[place]
        return abi, dict(zip(numbers, block))

    def dump(self, sample, thread):
        abi, registers = sample["user"] or (0, {})
        task, sp = sample["task"], registers.get(sample["layout"][5] >> 8)
        size = thread.stack_end - (sp or 0) & MASK
        if self.coder.symbol(("stack_end", size >= sample["room"])):
            size = min(size, sample["room"])
        elif size := self.coder.number("dump_size"):
            thread.stack_end = (sp or 0) + size
        if not size:
            return b""
        width, owner = 4 if abi == 1 else 8, context_of(15, task >> 32)
        address = (((task & HALF) << 20) - size if sp is None else sp) & -width
        self.dumps = [(task, owner, address + size), self.dumps[self.dumps[0][0] == task]]
        return self.words(size, width, owner, address, thread.ip >> 8, self.dumps[1])

    def shadow_words(self, size, width, owner, address, relative):
        """For each whole word: its address, its block as words, and its place in that."""
        code = "I" if width == 4 else "Q"
        for at in range(address, address + size, width):
            if at == address or at % 512 == 0:
                block, is_new = self.shadow.use(owner, at)
                block = memoryview(block).cast(code)
                if is_new and relative:
                    _, lender, end = relative
                    shift = (address + size + 511 & -512) - (end + 511 & -512)
                    lent = self.shadow.look(lender, at - shift) or b""
                    for i, (word,) in enumerate(struct.iter_unpack(f"<{code}", bytes(lent))):
                        block[i] = (word + shift * (end - word & MASK < 65536)) % 256**width
            yield at & MASK, block, at % 512 // width

    def words(self, size, width, owner, address, anchor, relative=None):
        context, place, same, run, out = context_of(64, anchor), 0, 0, None, bytearray()
        for at, block, i in self.shadow_words(size & -width, width, owner, address, relative):
            if same == 4:
                self.last.run = run = self.coder.symbol(("run", self.last.run))
                run = self.coder.number("run_length") if run == 14 else size if run == 15 else run
                same = 0
            if run:
                run -= 1
            else:
                if run == 0:
                    context, place, run = context_of(65, at), 0, None
                word = self.value("word", context, place, block[i], at, width)
                same, place, block[i] = (same + 1) * (word == block[i]), place + 1, word
                if self.looks_like_code(word):
                    context, place = context_of(64, word), 0
            out += block[i].to_bytes(width, "little")
        if size % width:
            out += struct.pack("<Q", self.value("word", context_of(66, owner)))[:size % width]
        return bytes(out)
