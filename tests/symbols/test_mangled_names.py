"""The mangled names of OCaml and D."""
import pytest

from harness import need_program, run, script, symbols
from viewing.made_up import Recording

pytestmark = pytest.mark.sanitize


def shown(names, *options):
    recording = Recording(stacks=False)
    for name in names:
        recording.add([name])
    return [symbols(sample)[0] for sample in script(*options, recording.write())]


def test_names_of_ocaml_4_are_those_that_perf_shows():
    names = ["camlM__leaf_81", "camlStdlib__List__map_462", "camlStdlib__$40_92", "camlM__entry",
             "camlM__$3e$3e$3d_12", "camlM__go$27_7", "caml_alloc_shr", "camlidl_malloc"]
    ours = shown(names)
    theirs = run(need_program("perf"), "script", "-F", "ip,sym", "-i", "perflet.data").stdout
    assert ours == theirs.split()[1::2]
    assert ours[:3] == ["M.leaf_81", "Stdlib.List.map_462", "Stdlib.@_92"]


def test_names_of_ocaml_5_have_either_separator():
    names = {"camlM.leaf_81": "M.leaf_81", "camlStdlib__List.map_462": "Stdlib.List.map_462",
             "camlM.entry": "M.entry", "camlM.$2b$2b_5": "M.++_5", "camlM$add_3": "M.add_3",
             "camlM$$$2b$$2b_5": "M.++_5"}
    assert shown(names) == list(names.values())


def test_names_of_d_are_those_of_binutils_without_parameters():
    tails = {"_D4work5outerFlZv": "(long)", "_Dmain": "", "_D4work3Box3getMxFNaZi": "() const",
             "_D4work__T4sortTiZQiFAiZv": "(int[])", "_D4work5outerFlZ5innerMFPFiZvZi":
             "(void(int) function)"}
    theirs = run("c++filt", "--format=dlang", *tails).stdout.splitlines()
    ours = shown([*tails, "_D4work5outerFlZv.part.0"])
    assert [name + tail for name, tail in zip(ours, tails.values())] == theirs
    assert ours[0] == ours[-1] == "work.outer"


def test_names_of_c_that_begin_alike_stay():
    names = ["caml", "caml_system__code_begin", "camlInit", "camlInit.cold", "camlInit.part.0",
             "_D", "_DYNAMIC_setup", "_Dispatch", "_D2Q9_step", "_D1xi", "_Dmain_loop"]
    assert shown(names) == names


def test_no_demangle_leaves_both_languages():
    names = ["camlM__leaf_81", "_D4work5outerFlZv"]
    assert shown(names, "--no-demangle") == names


def test_d_names_that_would_take_forever_stay_mangled():
    # Each parameter is an associative array from the one before it to the same.
    doubling = "_D1m1fFHii" + "HQeQg" + "HQgQi" * 60 + "Zv"
    assert len(run("c++filt", "--format=dlang", doubling[:45] + "Zv").stdout) > 2000
    names = [doubling, "_D1m1fF" + "A" * 4000 + "Zv", "_D1m1fF" + "PF" * 50000]
    assert shown(names) == names
