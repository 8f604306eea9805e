"""What is expected of each of the ways in which ways_to_die.c ends, here and in guests."""
from harness import info, script

# Its arguments: the signal, its si_code, and whether a handler has ended the process.
MAPERR, ACCERR, ADRERR, TKILL = 1, 2, 2, -6
CRASHES = {
    "null none": ("SIGSEGV", MAPERR, False),
    "wild none": ("SIGSEGV", MAPERR, False),
    "readonly none": ("SIGSEGV", ACCERR, False),
    "bus none": ("SIGBUS", ADRERR, False),
    "abort none": ("SIGABRT", TKILL, False),
    "null return": ("SIGSEGV", MAPERR, False),
    "null exit": ("SIGSEGV", MAPERR, True),
    "wild exit": ("SIGSEGV", MAPERR, True),
    "bus exit": ("SIGBUS", ADRERR, True),
    "null slow": ("SIGSEGV", MAPERR, True),
    "null exit-altstack": ("SIGSEGV", MAPERR, True),
    "null exit-altstack-nodefer": ("SIGSEGV", MAPERR, True),
    "null-thread exit": ("SIGSEGV", MAPERR, True),
    "abort exit": ("SIGABRT", TKILL, True),
    "null raise": ("SIGSEGV", MAPERR, True),
    "null raise-altstack": ("SIGSEGV", MAPERR, True),
    "null raise-nodefer": ("SIGSEGV", MAPERR, True),
    "null abort": ("SIGSEGV", MAPERR, True),
    "null-thread kill": ("SIGSEGV", MAPERR, True),
    "null exit 200": ("SIGSEGV", MAPERR, True),
}
SURVIVALS = ["nothing none 400", "null recover", "null recover-altstack"]


def trigger_and_callers(path, *options):
    """The leading trigger, and the names of the user frames of its own sample."""
    trigger = info(path)["trigger"]
    [sample] = [sample for sample in script("--strict", *options, path)
                if (sample["time"], sample["tid"]) == (trigger["time"], trigger["tid"])]
    return trigger, [frame.get("symbol", "").removesuffix(".cold") for frame in sample["stack"]
                     if not frame.get("kernel")]


def check_crash(words, printed, path, *options, may_lack_address=False):
    trigger, callers = trigger_and_callers(path, *options)
    assert (trigger["event"], trigger["signal"], trigger["code"], trigger["handled"]) == (
        "crash", *CRASHES[words]), words
    assert (trigger["pid"] != trigger["tid"]) == ("-thread" in words), words
    assert trigger.get("address") in [printed or None] + [None] * may_lack_address, words
    place = callers.index("fault") if words.startswith("abort") else 0
    assert callers[place:place + 2] == ["fault", "outer"], words
