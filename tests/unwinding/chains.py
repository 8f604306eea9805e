"""Judges stacks against the chains that the programs in tests/programs/chains are known to have."""
import functools
import itertools
import re
from collections import Counter
from dataclasses import dataclass

RIGHT = "right"
CUT = "cut"  # right as far as it goes, and it says that it is not complete
MISGUESSED = "misguessed"  # wrong only from a frame on that is marked as guessed
WRONG = "wrong"


def expand(pattern):
    """All chains that a pattern allows. A word may be `a|b`, and may end in `?` or `{1,4}`."""
    choices = []
    for word in pattern.split():
        names, optional, least, most = re.fullmatch(r"([^?{]+)(\?)?(?:{(\d+),(\d+)})?",
                                                    word).groups()
        counts = range(int(least), int(most) + 1) if least else range(0 if optional else 1, 2)
        choices.append([(name,) * count for name in names.split("|") for count in counts])
    return {sum(parts, ()) for parts in itertools.product(*choices)}


@dataclass(frozen=True)
class Phase:
    """Patterns for a phase's stacks, innermost first. `lib` is any function but the program's."""
    patterns: tuple
    end: str = "complete"

    @functools.cached_property
    def chains(self):
        return set().union(*map(expand, self.patterns))

    @functools.cached_property
    def beginnings(self):
        return {chain[:length] for chain in self.chains for length in range(len(chain) + 1)}


def phase(callers, *innermost, end="complete"):
    """Besides `innermost`, a phase may be in leaf() or in its calls for the time and its name."""
    return Phase(tuple(f"{frames} {callers}" for frames in ("leaf", "lib{0,7}", *innermost)), end)


def plain_name(symbol):
    """Without namespace, parameters, or the suffix of a part or a clone."""
    name = re.sub(r"\(.*| \[clone.*|\.(cold|part|lto_priv|constprop|isra|llvm|abi0).*|::h\w{16}$",
                  "", symbol or "")
    return re.sub(r"<\w+>$", "", name).split("::")[-1].split(" ")[-1]


@dataclass(frozen=True)
class Program:
    source: str
    phases: dict

    @functools.cached_property
    def functions(self):
        return {name for each in self.phases.values() for chain in each.chains for name in chain}

    def shape(self, frames):
        def word(frame):
            name = plain_name(frame.get("symbol"))
            return name if name in self.functions else "lib" if "module" in frame else "nowhere"
        return tuple(map(word, frames))

    def in_phases(self, samples):
        return [sample for sample in samples if sample["comm"] in self.phases]

    def judge(self, sample):
        known = self.phases[sample["comm"]]
        frames = user_frames(sample)
        # On x86, any function may call a thunk to learn its own address.
        if frames and (frames[0].get("symbol") or "").startswith("__x86.get_pc_thunk."):
            frames = frames[1:]
        shape = self.shape(frames)
        if shape in known.chains and sample["stack_end"] == known.end:
            return RIGHT
        if shape in known.beginnings and sample["stack_end"] != "complete":
            return CUT
        unmarked = self.shape(frame for frame in frames if not frame.get("guessed"))
        return MISGUESSED if unmarked != shape and unmarked in known.beginnings else WRONG

    def describe(self, sample):
        frames = user_frames(sample)
        words = [word + "?" * frame.get("guessed", 0)
                 for word, frame in zip(self.shape(frames), frames)]
        first = frames[0] if frames else {}
        return (f"{self.judge(sample)} in {sample['comm']}, {first.get('symbol')}: "
                f"{' '.join(words)} ({sample['stack_end']})")

    def check(self, samples, phases=None):
        """Each phase has samples, 99% of them are right, and no unmarked frame is wrong."""
        samples = [sample for sample in samples if sample["comm"] in (phases or self.phases)]
        counts = Counter(sample["comm"] for sample in samples)
        assert all(counts[name] >= 5 for name in phases or self.phases), counts
        faults = Counter(self.describe(each) for each in samples if self.judge(each) != RIGHT)
        report = f"{faults.total()} of {len(samples)}:" + "".join(
            f"\n{count:5} {text}" for text, count in faults.most_common(8))
        assert faults.total() <= len(samples) / 100, report
        assert not any(text.startswith(WRONG) for text in faults), report
        return samples


def user_frames(sample):
    return [frame for frame in sample["stack"] if not frame.get("kernel")]


def guessed_share(samples):
    guessed = [each for each in samples if any(frame.get("guessed") for frame in each["stack"])]
    return len(guessed) / len(samples)


MAIN = "main lib{1,3}"  # musl's start-up code may leave one frame, glibc's leaves three
THREAD = "lib{2,3}"


def known_chain(main):
    chain = f"recurse{{3,3}} float_frame aligned_frame dynamic_frame large_frame {main}"
    return Program("chains/known_chain.c", {
        "leaf": phase(f"in_leaf {chain}"),
        "vdso": phase(f"in_vdso {chain}"),
        "callback": phase(f"in_callback {chain}", "leaf|lib? compare lib{1,5}"),
        "cold": phase(f"in_cold {chain}"),
        "kernel": phase(f"in_kernel {chain}"),
        "signal": phase(f"handler lib interrupted in_signal {chain}"),
    })


KNOWN_CHAIN = known_chain(MAIN)
KNOWN_CHAIN_WITHOUT_TAIL_CALLS = known_chain("main lib{4,4}")  # with musl as Thumb-1 code

FAMILY = Program("chains/family.c", {
    "thread": phase(f"in_thread {THREAD}"),
    "child": phase(f"in_child spawn {MAIN}"),
    "successor": phase(f"in_successor {MAIN}"),
    "library": phase(f"called_back library_call {MAIN}"),
})

MOMENTS = Program("chains/moments.c", {
    "first": phase(f"in_first_instruction {MAIN}", "trap_with_count",
                   "handler_at_start? lib? trapped"),
    "aside": phase("handler_aside lib trapped", end="dump_exhausted"),
    "nearby": phase("handler_nearby lib trapped", end="dump_exhausted"),
    "coroutine": phase("coroutine lib"),
    "fiber": phase("fiber call_on_stack", end="no_unwind_info"),
    "loader": phase(f"in_loader {MAIN}", "lib{8,24}"),
    "stubs": phase(f"in_stubs {MAIN}", "lib? shallow"),
    "exit": phase(f"at_exit lib{{1,2}} never_returns ends_in_call {MAIN}"),
    "constructor": phase("before_main lib{2,3}"),
    "noreturn": phase(f"never_returns ends_in_call {MAIN}"),
})

ASSEMBLY = Program("chains/assembly.c", {
    name: phase(f"in_assembly {MAIN}", f"leaf? {name}", "litter{1,21}")
    for name in ("bare", "framed", "frameless", "realigned", "misdescribed")
})

RARE_RULES = Program("chains/rare_rules.c", {
    name[:15]: phase(f"in_rare_rules {MAIN}", f"leaf? {name}")
    for name in ("windows", "value_offset", "value_expression", "in_register", "remembers",
                 "ends_expression")
})

DEEP = Program("chains/deep.c", {
    "left": phase(f"at_bottom descend{{24,24}} by_left {MAIN}"),
    "right": phase(f"at_bottom descend{{24,24}} by_right {MAIN}"),
    "untouched": phase("at_bottom sparse_frame", end="dump_short"),
})

OBJECTS = Program("chains/objects.cc", {
    "virtual": phase(f"work perform {MAIN}"),
    "throw": phase(f"work perform {MAIN}", "lib{0,12} thrower? catcher"),
    "cleanup": phase(f"~Cleanup guarded work perform {MAIN}"),
    "thread": phase("in_thread lib{3,4}"),
})

TRAITS = Program("chains/traits.rs", {
    "trait": phase("phase work perform main lib{1,12} main lib{2,4}"),
    "thread": phase("phase in_thread lib{3,12}"),
})

GOROUTINES = Program("chains/goroutines.go", {
    "main": phase("main.phase main.main runtime.main runtime.goexit", "lib{0,7} main.leaf"),
    "goroutine": phase("main.phase main.grow{3,3} main.worker lib? runtime.goexit",
                       "lib{0,7} main.leaf"),
})
