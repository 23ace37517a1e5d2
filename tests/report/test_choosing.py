"""Choosing samples and functions by name, as people type them."""
import pathlib

import pytest

from support import perfdata
from support.perfdata import KERNEL, Event
from symbols.recordings import mapping, write_samples

TEXT = 0xffffffff81000000


@pytest.fixture
def report(pmuscope):
    return lambda *options, **more: pmuscope("report", "--kallsyms", "list", *options, **more)


@pytest.fixture
def rows(pmuscope):
    return lambda *options, of="rows": sorted(
        row["symbol"] for row in pmuscope.json("report", "--kallsyms", "list", "--no-children",
                                               *options)["events"][0][of])


def write_functions(*names):
    """A sample in each."""
    starts = [TEXT + 16 * i for i in range(len(names) + 2)]
    pathlib.Path("list").write_text("".join(
        f"{start:x} T {name}\n" for start, name in zip(starts, ["_text", *names, "_etext"])))
    write_samples(mapping("[kernel.kallsyms]_text", TEXT, 4096, TEXT, None, KERNEL), starts[1:-1],
                  KERNEL)


def test_a_list_of_functions_may_hold_operators_and_templates(rows):
    names = {"_ZN1VltEi": "V::operator<", "_ZN1VdvEi": "V::operator/", "_ZN1VptEv": "V::operator->",
             "_Z1fIicEvv": "f<int, char>", "_ZN1WdvEi": "W::operator/", "_ZN1VcmEi": "V::operator,",
             "_ZN1VlsIicEEvi": "V::operator<< <int, char>", "my_operator": "my_operator", "z": "z"}
    write_functions(*names, "other")
    assert rows("--symbols", ",".join(names.values())) == sorted(names.values())


def test_slashes_and_brackets_in_threads_names_enclose_nothing(pmuscope):
    event = Event()
    names = ["kworker/0:1", "kworker/1:1", "(cut short", "last", "other"]
    perfdata.write([event], [record for pid, name in enumerate(names, 1) for record in (
        event.name_thread(pid, name, pid=pid), event.sample(10 + pid, 0x10, pid=pid))])
    assert pmuscope.json("report", "--comms", ",".join(names[:4]))["events"][0]["samples"] == 4


@pytest.mark.parametrize("option", ["--vmlinux", "--kallsyms", "--symfs", "--input"])
def test_only_a_missing_recording_asks_for_a_new_one(pmuscope, option):
    write_functions("f")
    said = pmuscope("report", option, "absent", status=1).stderr
    assert "absent" in said and ("pmuscope record" in said) == (option == "--input")


@pytest.mark.parametrize("typed, meant", [
    ("lock", ["lock@@GLIBC_2.34", "lock@GLIBC_2.2.5"]), ("lock@plt", ["lock@plt"]),
    ("f", ["f<char>", "f<int>"]), ("f<int>", ["f<int>"]), ("g", ["g@@V1"]), ("_Z1gv", ["g@@V1"])])
def test_a_version_or_template_arguments_may_be_left_out(pmuscope, rows, typed, meant):
    write_functions("lock@@GLIBC_2.34", "lock@GLIBC_2.2.5", "lock@plt", "locked", "_Z1fIiEvv",
                    "_Z1fIcEvv", "_ZN1fIiE1hIiEEvv", "_Z1gv@@V1")
    assert rows("--symbols", typed) == rows("--callers", typed, of="tree") == meant
    annotated = pmuscope.json("annotate", "--kallsyms", "list", typed)["functions"]
    assert sorted(function["symbol"] for function in annotated) == meant


def test_a_part_of_a_name_gets_the_whole_as_a_suggestion(report):
    write_functions("__memcpy_avx_unaligned_erms", "__memcpy_avx", "main")
    assert "did you mean '__memcpy_avx'?" in report("--callers", "memcpy", status=1).stderr


@pytest.mark.parametrize("option, said", [("--symbols", "functions"), ("--dsos", "files")])
def test_a_choice_of_nothing_is_said(report, option, said):
    write_functions("f", "g")
    result = report(option, "mistyped")
    assert f"no sample fell in the chosen {said}" in result.stderr and not result.stdout
    assert "50.00%" in report("--symbols", "f").stdout
