"""--fetch of memory with -t, whichever threads it names."""
import contextlib
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import perflet, script, start_perflet, symbols, wait_until
from needs import need_bpf, needs_x86_64
from recording.targets import ended
from recording.varied import of_type, read_back, varied, varied_program

pytestmark = [pytest.mark.sanitize, needs_x86_64]  # the return address is on top of the stack

OPTIONS = ["-e", "cpu-clock:u", "--memory=32M", "--fetch=caller=+0(%sp)"]


def check_values(samples, answers):
    """`answers` has the value of the variable in each thread's process."""
    assert {sample["tid"] for sample in samples} == set(answers)
    inside = [sample for sample in samples if symbols(sample)[:2] == ["stir", "work"]]
    counts = Counter(sample["tid"] for sample in inside)
    assert all(counts[tid] >= 10 for tid in answers), counts
    for sample in inside:
        assert sample["fetch"] == {"caller": sample["stack"][1]["address"],
                                   "known": answers[sample["tid"]]}


@pytest.mark.parametrize("chosen", [
    ["main"], ["aside"], ["aside napper"], ["napper main"], ["aside", "aside"], ["main", "aside"],
], ids=str)
@pytest.mark.parametrize("place", ["@answer", "@{program}:answer"])
def test_each_thread_gets_its_own_stack_and_its_process_s_variable(chosen, place):
    need_bpf()
    with contextlib.ExitStack() as stack:
        targets, answers = [], {}
        for answer, names in enumerate(chosen, 7):
            target = stack.enter_context(
                varied(f"answer={answer} napper=1 {'aside' * ('aside' in names)}"))
            targets.append(target)
            answers |= {target.threads(name)[0] if name == "napper" else target.tid: answer
                        for name in names.split()}
        recorder = stack.enter_context(ended(start_perflet(
            "record", *OPTIONS, f"--fetch=known={place.format(program=varied_program())}:s32",
            "-t", ",".join(map(str, answers)))))
        wait_until(lambda: Path("perflet.data").exists() or recorder.poll() is not None)
        for target in targets:
            target.do("spin=40 nap=200" if "napper" in chosen[0] else "spin=40")
        recorder.send_signal(signal.SIGINT)
        stderr = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0, stderr
    check_values(of_type(read_back(stderr), "sample"), answers)


def test_kept_event_fetches_from_a_thread():
    need_bpf()
    with varied("answer=5 aside") as target:
        perflet("keep", "start", "app", *OPTIONS, "-F999", "--fetch=known=@answer:s32",
                "-t", target.tid)
        try:
            target.do("spin=40")
        finally:
            perflet("keep", "stop", "app")
    check_values(script("--strict", "--no-inline", "keep:app"), {target.tid: 5})
