"""A file's segments are decoded on several threads. A pipe's are decoded one after the other."""
import os

import pytest

from harness import LARGE_RINGS, build_program, info, perflet
from second_reader import STARTS_SEGMENT, chunks_of


@pytest.fixture(scope="module", params=[[], ["--stack-data"]], ids=["default", "stack data"])
def recording(request, tmp_path_factory):
    """The recorder starts a segment with its first write after four seconds."""
    path = tmp_path_factory.mktemp("segments") / "perflet.data"
    program = build_program("interop_threads.c", "-pthread")
    perflet("record", "-e", "cpu-clock:u", "-F", 4999, *LARGE_RINGS, *request.param, "-o", path,
            "--", "sh", "-c", f"{program}; sleep 4; {program}; sleep 2; {program}")
    starts = [chunk for chunk in chunks_of(path.read_bytes()) if chunk.flags & STARTS_SEGMENT]
    assert len(starts) > 1
    return path


def check_file_reads_as_a_pipe(recording):
    piped = perflet("script", "--json", "-", input=recording.read_bytes(), text=False).stdout
    assert piped.count(b'"type": "sample"') == info(recording)["samples"] > 100
    assert perflet("script", "--json", recording, text=False).stdout == piped
    one_cpu = {min(os.sched_getaffinity(0))}
    assert perflet("script", "--json", recording, text=False,
                   preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stdout == piped


@pytest.mark.sleeps
def test_file_reads_as_a_pipe_on_any_number_of_cpus(recording):
    check_file_reads_as_a_pipe(recording)


@pytest.mark.threads
def test_threads_that_decode_do_not_race(recording):
    check_file_reads_as_a_pipe(recording)
