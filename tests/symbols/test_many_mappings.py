"""Readers take memory for what is alive and distinct, and lose none of many mappings."""
import random
from collections import Counter
from pathlib import Path

import pytest

from harness import PERFLET, info, need_program, perflet, run, script, symbols
from many_tasks import EXIT, FORK, Tasks

FIRST = 0x10000


def peak(*arguments):
    """In KiB."""
    return int(run(need_program("time"), "-f%M", PERFLET, *arguments).stderr.split()[-1])


def samples_by_library(recording):
    return {Path(module["path"]).stem[3:]: module["samples"]
            for module in info(recording)["modules"] if module["samples"]}


def family(name, mappings, children, own=1, exits=True):
    """Each child maps over some of its parent's pages, and runs in one of each kind."""
    tasks = Tasks("parent", "child")
    for number in range(mappings):
        tasks.map(10, FIRST + 2 * number, "parent")
    for pid in range(100, 100 + children):
        tasks.task(FORK, pid, 10)
        for number in range(own):
            tasks.map(pid, FIRST + 2 * (1 + (pid + 97 * number) % (mappings - 1)), "child")
        tasks.sample(pid, FIRST + 2 * (1 + pid % (mappings - 1)))
        if exits:
            tasks.task(EXIT, pid, 10)
        tasks.sample(pid, FIRST)
    return tasks.write(name)


@pytest.mark.parametrize("command", [
    ["info"], ["report"], ["export", "--format=bundle", "-o", "out"]], ids=lambda words: words[0])
def test_children_share_their_parents_mappings(command):
    few, many = (peak(*command, family(f"{count}", count, 5000, exits=False))
                 for count in (10, 2000))
    assert many - few < 15_000  # a copy for each child would take 240 MB


@pytest.mark.parametrize("command", ["info", "report"])
def test_mappings_of_ended_processes_are_released(command):
    living, ended = (peak(command, family(f"{exits}", 1000, 10_000, own=10, exits=exits))
                     for exits in (False, True))
    assert ended < living - 20_000


def test_mappings_that_no_sample_needed_end_with_their_process():
    def short_programs(mappings):
        tasks = Tasks("work")
        for pid in range(100, 10_000):
            tasks.task(FORK, pid, 10)
            for number in range(mappings):
                tasks.map(pid, FIRST + 100 * pid + 2 * number, "work")
            tasks.sample(pid, FIRST + 100 * pid)
            tasks.task(EXIT, pid, 10)
        return tasks.write()

    assert peak("report", short_programs(20)) - peak("report", short_programs(1)) < 15_000
    assert [symbols(sample) for sample in script()] == [["work"]] * 9900


@pytest.mark.sanitize
def test_each_child_has_its_own_mappings_even_after_its_exit():
    recording = family("perflet.data", 50, 3000)
    assert samples_by_library(recording) == {"parent": 3000, "child": 3000}
    assert [symbols(sample)[0] for sample in script()] == ["child", "parent"] * 3000


def test_process_keeps_its_mappings_while_any_thread_lives():
    tasks = Tasks("work")
    for pid in (10, 20):
        tasks.map(pid, FIRST, "work")
        tasks.task(FORK, pid, pid, tid=pid + 1)
    tasks.task(EXIT, 10, 1)
    tasks.task(EXIT, 20, 1, tid=21)
    for pid in range(100, 5000):
        tasks.task(FORK, pid, 10)
        tasks.task(EXIT, pid, 10)
    tasks.sample(10, FIRST, tid=11)
    tasks.sample(20, FIRST)
    assert samples_by_library(tasks.write()) == {"work": 2}
    assert [symbols(sample) for sample in script()] == [["work"]] * 2


@pytest.mark.parametrize("order", ["ascending", "descending", "random"])
def test_sixty_thousand_mappings_in_any_order(order):
    tasks, pages = Tasks("even", "odd"), list(range(FIRST, FIRST + 60_000))
    arrival = {"ascending": pages, "descending": pages[::-1],
               "random": random.Random(1).sample(pages, len(pages))}[order]
    for page in arrival:
        tasks.map(10, page, "odd" if page % 2 else "even")
    for page in pages[::101]:
        tasks.sample(10, page)
    perflet("export", "--format=perflet", "-o", "perflet.data", tasks.write("perf.data"))
    expected = ["odd" if page % 2 else "even" for page in pages[::101]]
    assert [symbols(sample)[0] for sample in script()] == expected
    assert samples_by_library("perflet.data") == Counter(expected)


@pytest.mark.sanitize
def test_random_forks_and_mappings_agree_with_a_table_of_pages():
    tasks, choose = Tasks("a", "b", "c"), random.Random(2)
    processes, expected = {10: {}}, []
    for _ in range(20_000):
        pid, page = choose.choice(list(processes)), FIRST + choose.randrange(200)
        step = choose.random()
        if step < 0.01:
            tasks.task(FORK, 10 + len(processes), pid)
            processes[10 + len(processes)] = dict(processes[pid])
        elif step < 0.5:
            name, pages = choose.choice(["a", "b", "c", None]), choose.choice([1, 1, 2, 7, 40])
            tasks.map(pid, page, name, pages)
            processes[pid].update(dict.fromkeys(range(page, page + pages), name))
        else:
            tasks.sample(pid, page)
            expected.append(processes[pid].get(page))
    found = [Path(sample["stack"][0].get("module", "")).stem[3:] or None
             for sample in script(tasks.write())]
    assert found == expected
