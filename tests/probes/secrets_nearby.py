"""tests/programs/fetch_secrets.c: what to fetch, and what its source says the values are."""
from pathlib import Path

from harness import perflet
from probing import fetching


def fetches(word=8, account="$arg1"):
    next_at = f"+{32 + word}"
    return fetching(f"id=+0({account}):u32", f"raw=+0({account}):bytes[4]",
                    f"bits=+24({account}):b8@8/64", f"signed=+24({account}):sb8@8/64",
                    f"deep=+0({next_at}({next_at}({account}))):u32",
                    f"far=+0(+32({next_at}({next_at}({account})))):string",
                    f"name=+0(+32({account})):string")


NOTHING = dict.fromkeys(["id", "raw", "bits", "signed", "deep", "far", "name"])
FIRST = {"id": 0x41424344, "raw": "44434241", "bits": 0x95, "signed": 0x95 - 256,
         "deep": 0x51525354, "far": "last", "name": "first"}


def only(number):
    return {**NOTHING, "id": number, "raw": f"{number:02x}000000", "bits": 0, "signed": 0}


# The last call's account starts two bytes before a page of zeros.
VISITS = [FIRST, NOTHING, FIRST, NOTHING, FIRST, only(7), FIRST, only(8), only(0), NOTHING, FIRST,
          {**NOTHING, "bits": 0, "signed": 0}]

# Each with the calls that it holds for, whatever the values are that cannot be read.
FILTERS = [
    ("id == 0", [9]),
    ("deep == 0x51525354", [1, 3, 5, 7, 11]),
    ("id != 0x41424344", [6, 8, 9]),
    ("!(id > 7)", [6, 9]),
    ("id==7||deep==0x51525354&&call<5&&call>-1", [1, 3, 6]),
    ("(call == 2 || id & 8) && common_pid > 0", [2, 8]),
    ('name == "first" || id <= 0', [1, 3, 5, 7, 9, 11]),
    ("name ~ 'f*' && far != \"x)\" && bits == 0x95", [1, 3, 5, 7, 11]),
]


def check_no_secret(recording):
    """perf.data has every record, uncompressed."""
    perflet("export", "--format", "perf", "-o", "plain.perf", recording)
    plain = Path("plain.perf").read_bytes()
    assert not [part for part in (b"UNTER", b"NTERH", b"TERHU") if part in plain]
    return plain
