"""`script` prints what `perf script` prints, since other tools parse that."""
import random
import re

import pytest

from support import perfdata, product
from support.perfdata import Event, words
from support.recording import need_perf_events

WEIGHT_STRUCT = 1 << 24


@pytest.fixture(scope="module")
def program(compile_program):
    need_perf_events()
    return compile_program("reading/programs/split.c", "-fno-omit-frame-pointer")


def same_output(pmuscope, perf, *options):
    ours = pmuscope("script", *options).stdout
    assert ours == perf("script", *options).stdout
    return ours


@pytest.mark.parametrize("recording", [
    "-e cpu-clock:u", "-e cpu-clock:u --sample-cpu -g", "-e cpu-clock:u --call-graph dwarf",
    "-e cpu-clock/call-graph=fp/u,task-clock:u", "-i -e {cpu-clock,task-clock}:uS"])
def test_samples_of_a_program(pmuscope, perf, program, recording):
    perf.record("-o", "perf.data", *recording.split(), "--user-callchains", "-F", "200", program)
    # Only the program's own frames: perf misnames some of the loader's and the vdso's addresses.
    own = ("--no-inline", "-S", "heavy", "--max-stack", "4")
    for layout in (), ("-G",), ("-F", "comm,pid,tid,time,period,event,ip,sym,dso", "--ns"):
        assert "heavy" in same_output(pmuscope, perf, *own, *layout)


def test_samples_for_each_function_equal_perfs(pmuscope, perf, program):
    perf.record("-o", "perf.data", "-e", "cpu-clock:u", "-F", "4000", program, "threads")
    theirs = dict(re.findall(r"(\d+) +\[\.\] (heavy|light)\b",
                             perf("report", "--stdio", "-F", "sample,sym").stdout))
    ours = {row.get("symbol"): row["self"]["samples"]
            for row in pmuscope.json("report")["events"][0]["rows"]}
    assert len(theirs) == 2 and all(ours[name] == int(count) for count, name in theirs.items())


def test_tracepoints(pmuscope, perf):
    product.need_root()
    perf.record("-o", "perf.data", "-g", "--kernel-callchains", "-e",
                "sched:sched_process_exec,sched:sched_switch,timer:hrtimer_start", "sleep", "0.01")
    assert "function=hrtimer_wakeup" in same_output(pmuscope, perf, "-G")
    assert "\n\t" in same_output(pmuscope, perf, "--max-stack", "1")
    fields = pmuscope.json_lines("script", "-e", "sched:sched_process_exec")[0]["fields"]
    assert fields["filename"].endswith("/sleep") and fields["pid"] == fields["old_pid"]


def test_a_tracepoint_that_gives_text_by_its_address(pmuscope):
    event = Event("test:said", kind=2, config=7, fields=perfdata.USUAL | perfdata.RAW)
    formats = perfdata.tracing_data(7, "const char * text", '"<%s>", REC->text',
                                    strings='0xffff0010 : "Start\\n"\n0xffff0020 : "End"\n')
    perfdata.write([event], [event.sample(1, 0x10, after=perfdata.traced(7, 0xffff0020))],
                   features={1: formats})
    assert pmuscope("script", "-F", "trace").stdout == "<End>\n"


@pytest.mark.parametrize("fields", [
    "comm,pid", "+pid", "-time,-period", "tid,cpu,event", "ip,dso", "sw:", "sw:tid", "raw:comm",
    "hw:time", "+addr", "addr,ip,sym", "weight,ins_lat,phys_addr",
    "data_page_size,code_page_size"])
def test_fields(pmuscope, perf, fields):
    present = perfdata.IDENTIFIER | perfdata.IP | perfdata.TID | perfdata.TIME | perfdata.ADDR \
        | perfdata.CPU | perfdata.PERIOD | WEIGHT_STRUCT | perfdata.DATA_SRC | perfdata.PHYS_ADDR \
        | perfdata.DATA_PAGE | perfdata.CODE_PAGE
    events = [Event(name, identity, present, kind, config=2) for identity, (name, kind) in
              enumerate([("page-faults", 1), ("cache-references", 0), ("r2", 4),
                         ("other/2/", 11)], 1)]
    task = 1234567 << 32 | 12
    mapping = perfdata.record(1, words(task, 0x1000, 0x2000, 0) + perfdata.text("/no/such/file")
                              + words(task, 1, 0, 1))
    perfdata.write(events, [mapping] + [
        perfdata.record(9, words(event.identity, 0x1010, task, 10**15 + event.identity,
                                 0x2008, 3, 99,
                                 7 << 32 | 5, 0x11868100242, 0x999, 2 << 20, 0))
        for event in events])
    assert same_output(pmuscope, perf, "-F", fields)


def test_an_address_with_no_source_line(pmuscope):
    event = Event()
    perfdata.write([event], [event.map(1, 0x1000, 0x1000, "/no/such/file"),
                             event.sample(2, 0x1010)])
    assert pmuscope("script", "-G", "-F", "ip,srcline").stdout.split() == ["1010", "file[10]"]


def test_data_sources(pmuscope, perf):
    event = Event(fields=perfdata.USUAL | perfdata.DATA_SRC)
    chance = random.Random(1)

    def one_bit(shift, count):
        return 1 << shift + chance.randrange(count)

    sources = [0] + [one_bit(0, 5) | one_bit(6, 2) | one_bit(8, 7) | one_bit(19, 5) | one_bit(24, 2)
                     | one_bit(27, 2) | one_bit(29, 4) | chance.choice([0, 1, 3, 9, 13, 15]) << 33
                     | one_bit(36, 4) & ~(1 << 36) | one_bit(40, 3) for _ in range(200)]
    perfdata.write([event], [event.sample(1, 0x10, after=words(source)) for source in sources])
    # perf pads each line to the longest so far, and cuts it at 99 characters.
    ours, theirs = ([line[:99].rstrip()
                     for line in tool("script", "-F", "data_src").stdout.splitlines()]
                    for tool in (pmuscope, perf))
    assert ours == theirs and len(ours) == len(sources)


def test_it_ends_quietly_when_its_reader_does(pmuscope):
    event = Event()
    perfdata.write([event], [event.sample(time, 0x10) for time in range(20000)])
    result = product.run("sh", "-c", '"$0" script | head -n 1', pmuscope.path)
    assert result.stdout and not result.stderr
