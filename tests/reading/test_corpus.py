"""Other projects' recordings, from real hardware and from many versions of perf and simpleperf."""
import csv

import pytest

from support import product


def expectations():
    table = product.CORPUS / "expected.tsv"
    if not table.exists():
        return [pytest.param({}, id="absent")]
    return [pytest.param(row, id=row["file"])
            for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t")]


@pytest.mark.parametrize("expected", expectations())
def test_every_file(pmuscope, corpus, expected):
    path = corpus / expected["file"]
    info = pmuscope.json("info", "-i", path)
    for figure in "samples", "period", "branch_entries":
        assert expected[figure] in ("-", str(info[figure]))
    assert info["form"] == expected["mode"]
    assert info["complete"] == ("trailing-stderr-text" not in expected["features"])

    events = pmuscope.json("report", "-i", path)["events"]
    times = [sample.get("time", 0) for sample in pmuscope.json_lines("script", "-i", path, "-G")]
    assert times == sorted(times)
    assert len(times) == sum(event["samples"] for event in events)
    if expected["period"] != "-":
        assert len(times) == info["samples"]
    assert pmuscope("script", "-i", path).stdout
    assert pmuscope("export", "--format", "folded", "-i", path).stdout


@pytest.mark.parametrize("name, fields", [
    ("quipper/perf.data.hw_and_sw-3.4", "+pid"), ("quipper/perf.data.i686-3.4", "+pid"),
    ("quipper/perf.data.forkexit-3.8", "+pid"), ("quipper/perf.data.remmap-3.2", "+pid"),
    ("quipper/perf.data.weight_struct", "+pid"),
    ("quipper/perf.data.branch-4.14", "ip,brstack,dso"),
    ("simpleperf/perf_with_add_counter.data", "tid,time,period,ip")])
def test_script_equals_perfs(pmuscope, perf, corpus, name, fields):
    ours, theirs = (tool("script", "-f", "-i", corpus / name, "-F", fields).stdout.split()
                    for tool in (pmuscope, perf))
    assert ours and ours == theirs


def test_hybrid_events_are_merged(pmuscope, corpus):
    path = corpus / "quipper/perf.data.hybrid_topology"
    assert {sample["event"] for sample in pmuscope.json_lines("script", "-i", path)} \
        == {"cpu_core/cycles:ppp/"}
    assert [(event["name"], event["samples"])
            for event in pmuscope.json("report", "-i", path)["events"]] == [("cycles:ppp", 7)]


@pytest.mark.parametrize("name", ["perf.data.intel_pt-4.14", "perf.data.piped.intel_pt-4.14"])
def test_trace_data_is_skipped_with_a_note(pmuscope, corpus, name):
    assert pmuscope("report", "-i", corpus / "quipper" / name).stderr.count("hardware trace") == 1


def test_tracepoint_fields(pmuscope, corpus):
    only = ("-i", corpus / "linuxtracepoints/perf.data", "-e", "sched:sched_switch")
    samples = pmuscope.json_lines("script", *only)
    lines = pmuscope("script", *only, "-F", "trace").stdout.splitlines()
    assert samples and len(samples) == len(lines)
    for sample, line in zip(samples, lines):
        assert "prev_comm={prev_comm} prev_pid={prev_pid} ".format(**sample["fields"]) in line


def test_simpleperfs_symbols_and_arm64_stack_copies(pmuscope, corpus):
    path = corpus / "simpleperf/perf_no_unwind.data"
    assert pmuscope.json("info", "-i", path)["events"][0]["stacks"] == "stack copies"
    stack = pmuscope.json_lines("script", "-i", path)[0]["stack"]
    assert [frame["symbol"] for frame in stack[:3]] == \
        ["binder_get_thread", "binder_ioctl_write_read", "binder_ioctl"]
    user = [frame["dso"] for frame in stack if not frame["address"].startswith("0xffff")]
    assert user[0].endswith("/libc.so")
