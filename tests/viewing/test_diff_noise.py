"""diff's noise, against the formula of docs/comparing.md worked out from plain lists."""
import contextlib
import os
import random
import re
from math import sqrt
from pathlib import Path
from statistics import NormalDist, mean, variance

import pytest

from comparing import GREY, changed, coloured, diff, fills, profile, rows_of
from harness import perflet
from made_up import Recording, make_module

pytestmark = pytest.mark.sanitize


def noise(share_of_risk, counting, scatter=0, runs=(1, 1), drift=0.015):
    """In points. `scatter` is the variance of one run's share."""
    inverse_runs, freedom = 1 / runs[0] + 1 / runs[1], sum(runs) - 2
    excess = max(scatter * inverse_runs - counting, 0) * (1 + 2 / freedom) ** 2 if freedom else 0
    deviations = NormalDist().inv_cdf(1 - 0.01 * share_of_risk / 2)
    return pytest.approx(
        100 * sqrt(deviations ** 2 * (counting + excess) + drift ** 2 * inverse_runs / 2), abs=1e-3)


def binomial(hits, samples):
    """The variance of the difference of two shares."""
    pooled = (sum(hits) + 1) / (sum(samples) + 2)
    return max(pooled * (1 - pooled) * sum(1 / n for n in samples),
               sum(k / n * (1 - k / n) / n for k, n in zip(hits, samples)))


def runs(side, hot_counts, samples=1000):
    return [profile(f"{side}{number}", {"hot": count, "rest": samples - count})
            for number, count in enumerate(hot_counts)]


def test_the_noise_of_one_pair_comes_from_the_counts():
    before = profile("1", {"parse read": 400, "parse": 100, "draw": 500})
    after = profile("2", {"parse read": 900, "parse": 200, "draw": 900})
    result = diff(before, after)
    rows = rows_of(result)
    assert rows["read"]["self_noise"] == noise(0.425, binomial((400, 900), (1000, 2000)))
    assert rows["parse"]["self_noise"] == noise(0.1, binomial((100, 200), (1000, 2000)))
    # With callees the shares add up to more than 1: main, parse, read and draw.
    assert rows["parse"]["total_noise"] == noise(0.525 / (1 + 0.525 + 0.425 + 0.475),
                                                 binomial((500, 1100), (1000, 2000)))
    assert (rows["draw"]["self_change"], changed(result)) == (-5, set())
    assert result["events"][0]["detectable_change"] == \
        max(row[key] for row in rows.values() for key in ("self_noise", "total_noise"))


def test_the_same_change_is_noise_in_few_samples_and_real_in_many():
    few, many = ([*runs(f"a{n}", [n * 40 // 100], n), *runs(f"b{n}", [n * 45 // 100], n)]
                 for n in (500, 5000))
    assert (changed(diff(*few)), changed(diff(*many))) == (set(), {"hot", "rest"})
    assert re.search(r" ~\+5.00% +40.00% +45.00% +9.\d\d% .* ~\+5.00% +hot\n",
                     perflet("diff", *few).stdout)
    assert re.search(r" \+5.00% +40.00% +45.00% +3.\d\d% .* \+5.00% +hot\n",
                     perflet("diff", *many).stdout)
    assert set(fills(*few).values()) == {GREY}
    assert any(re.fullmatch(r"hot \(200 to 225 samples, .*, \+5.00%, within noise of .*%\)", tip)
               for tip in fills(*few))
    assert coloured(*many) == {"hot", "rest"}


def test_a_terminal_shows_only_real_changes_in_colour():
    before = profile("1", {"hot": 500, "rest": 500})
    after = profile("2", {"hot": 440, "rest": 510, "new": 50})
    terminal, device = os.openpty()
    perflet("diff", before, after, stdout=device, env={"TERM": "xterm"})
    os.close(device)
    text = b""
    with contextlib.suppress(OSError):  # which is how a terminal's output ends
        while piece := os.read(terminal, 4096):
            text += piece
    os.close(terminal)
    assert re.findall(rb"\x1b\[3\dm([^\x1b]*)", text) == [b"+5.00%"] * 2


def test_real_changes_come_before_larger_ones_that_are_noise():
    before = profile("1", {"hot": 500, "rest": 500})
    after = profile("2", {"hot": 440, "rest": 510, "new": 50})
    assert list(rows_of(diff(before, after)))[:2] == ["new", "hot"]


def test_a_side_with_few_samples_is_not_sure_of_a_zero():
    few, many = profile("1", {"rest": 30}), profile("2", {"rest": 4750, "rare": 250})
    assert changed(diff(few, many)) == changed(diff(many, few)) == set()


def test_a_few_heavy_samples_are_not_taken_for_many():
    before = Recording().add("main hot", 1000, period=100).add("main rest", 1000, period=100)
    after = Recording().add("main hot", 5, period=30000).add("main rest", 1000, period=100)
    hot = rows_of(diff(before.write("1"), after.write("2")))["hot"]
    weights = [30000] * 5 + [100] * 1000
    effective = sum(weights) ** 2 / sum(weight ** 2 for weight in weights)
    assert 13 < effective < 14 and hot["self_change"] == 10 and hot["self_within_noise"]
    pooled = (1000 + 0.6 * effective + 1) / (2000 + effective + 2)
    assert hot["self_noise"] == noise(0.55, pooled * (1 - pooled) * (1 / 2000 + 1 / effective))


@pytest.mark.parametrize("before, after, is_real", [
    ([400, 405, 395], [470, 465, 475], True),
    ([400, 300, 500], [470, 570, 370], False),
    ([400], [470, 570, 370, 470], False)])
def test_runs_that_differ_among_themselves_widen_the_noise(before, after, is_real):
    result = diff(*runs("old", before), "--vs", *runs("new", after))
    hot, sides = rows_of(result)["hot"], (before, after)
    scatter = sum(variance(side) * (len(side) - 1) for side in sides if len(side) > 1)
    assert (result["before_runs"], result["after_runs"]) == (len(before), len(after))
    assert (hot["self_change"], hot["before_samples"]) == (7, sum(before))
    assert hot["self_noise"] == noise(
        0.435, binomial([sum(side) for side in sides], [1000 * len(side) for side in sides]),
        scatter / 1000 ** 2 / (len(before) + len(after) - 2), (len(before), len(after)))
    assert hot["self_within_noise"] != is_real


def test_absolute_compares_mean_runs():
    counts = [(1000, 1000), (1200, 1000)], [(2000, 1000), (2300, 1000), (2300, 1000)]
    old, new = ([profile(f"{side}-{number}", {"hot": hot, "rest": rest})
                 for number, (hot, rest) in enumerate(counts[side])] for side in (0, 1))
    result = diff("--absolute", *old, "--vs", *new)
    hot, whole = rows_of(result)["hot"], 2100
    assert changed(result) == {"hot", "main"}
    assert rows_of(result)["rest"]["self_change"] == 0
    assert hot["self_change"] == result["events"][0]["whole_change"] == round(110000 / whole, 4)
    scatter = (variance([1000, 1200]) + 2 * variance([2000, 2300, 2300])) / 3 / whole ** 2
    poisson = max(1100 / 2 + 2200 / 3, mean([1100, 2200]) * (1 / 2 + 1 / 3)) / whole ** 2
    assert hot["self_noise"] == noise(mean([1100 / 2100, 2200 / 3200]), poisson, scatter, (2, 3),
                                      drift=sqrt(0.015 ** 2 + (0.1 * 1100 / whole) ** 2))


def test_among_many_functions_chance_seldom_looks_like_change():
    """Both sides are drawn from one distribution, but for a function that is made slower."""
    draw, names = random.Random(1), [f"f{number}" for number in range(200)]
    module = Path("libapp.so").resolve()
    offsets = make_module(module, ["main", *names])
    weights = [1 / rank for rank in range(1, len(names) + 1)]
    slower = [*weights[:2], weights[2] + sum(weights) / 10, *weights[3:]]

    def drawn(name, weights):
        recording = Recording()
        for function in draw.choices(names, weights, k=1000):
            recording.add(["main", function])
        return recording.write(name, module, offsets)

    alarms = caught = 0
    for _ in range(50):
        before = drawn("before", weights)
        alarms += bool(changed(diff(before, drawn("same", weights))))
        caught += "f2" in changed(diff(before, drawn("slower", slower)))
    assert alarms <= 2 and caught >= 48
