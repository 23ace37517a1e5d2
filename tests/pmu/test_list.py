import os
import shutil
import tempfile

from support import product
from support.mounts import in_own_mounts


def names(listing):
    return [event["name"] for event in listing["events"]]


def test_what_is_listed_opens_in_perf_and_the_rest_does_not(pmuscope, perf):
    product.need_root()
    events = pmuscope.json("list", "--all", "hw", "sw", "pmu")["events"]
    events = [event for event in events if not event["system_wide"] and "?" not in event["name"]
              and not event["name"].endswith("//") and event["name"] != "bpf-output"]
    rows = perf("stat", "-x;", "-e", ",".join(event["name"] for event in events), "true").stderr
    in_perf = [not row.startswith("<not supported>") for row in rows.splitlines()
               if not row.startswith(";")]
    assert [event["opens"] for event in events] == in_perf
    assert all(event["opens"] or event["reason"] for event in events)


def test_patterns_and_parts_of_names_select(pmuscope):
    assert names(pmuscope.json("list", "SW", "M??OR-faults")) == ["minor-faults", "major-faults"]
    assert names(pmuscope.json("list", "sw", "clock")) == ["cpu-clock", "task-clock"]
    assert "no event matches" in pmuscope("list", "sw", "nothing-like-it").stderr


def test_tracepoints_are_perfs(pmuscope):
    listed = product.run(*in_own_mounts(product.need_program("perf"), "list", "--raw-dump",
                                        "tracepoint")).stdout.split()
    expected = {name for name in listed if name.startswith("sched:")}
    assert expected and set(names(pmuscope.json("list", "tracepoint", "sched:*"))) == expected


def test_an_alias_that_does_not_open_is_left_out(pmuscope):
    pmus = {"box": {"type": 1, "format/event": "config:0-15", "events/real": "event=2",
                    "events/real.unit": "pages", "events/false": "event=999",
                    "events/any": "event=?"}}
    result = product.run(*in_own_mounts(pmuscope.path, "list", "pmu", pmus=pmus))
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == \
        ["box/any,event=?/", "box/real/"]
    assert "in pages" in result.stdout and "1 known event does not open" in result.stderr


def test_a_pattern_for_tracepoints_that_are_hidden_gets_the_reason(pmuscope):
    product.need_root()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        result = product.run(shutil.copy(pmuscope.path, folder), "list", "sched:*", cwd=folder,
                             user=65534, group=65534, extra_groups=[])
    assert "sched:sched_switch" in result.stdout or "as root" in result.stderr


def test_names_alone_for_scripts(pmuscope):
    listed = pmuscope("list", "--raw-dump", "--no-desc", "sw").stdout.splitlines()
    assert listed == names(pmuscope.json("list", "sw")) and "duration_time" in listed
