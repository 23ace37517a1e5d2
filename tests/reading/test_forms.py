"""Every form that a recording comes in gives the same samples."""
import os
import pathlib
import struct

import pytest

from support import perfdata
from support.perfdata import Event, ROUND, record, words
from support.recording import need_perf_events

CLOCK = Event()
SAMPLES = [CLOCK.sample(time, 0x1000 + time % 3, 0x2020) for time in range(10, 110)]
RECORDS = [CLOCK.name_thread(1, "work"), CLOCK.map(2, 0x1000, 0x2000, "/a"), *SAMPLES]
STACKS = {"work;a+0x101f;a+0x0": 33000, "work;a+0x101f;a+0x1": 34000, "work;a+0x101f;a+0x2": 33000}
FRAME = perfdata.stored_zstd_frame(b"".join(RECORDS))
FILE = perfdata.file_form([CLOCK], RECORDS)
FORMATS = perfdata.tracing_data(7, "long x", '""')
DIRECTORY_FORMAT = {24: words(1)}


def save(content, path="perf.data"):
    pathlib.Path(path).write_bytes(content)


def stacks_of(pmuscope):
    return [[int(frame["address"], 16) for frame in sample["stack"]] + ["cut"] * ("cut" in sample)
            for sample in pmuscope.json_lines("script")]


def with_attr_size(size):
    event = Event(size=size, more=b"\xff" * (size > 200) * (size - 48))
    event.attr = event.attr[:48] + bytes(min(size, 136) - 48) + event.attr[136:]
    return [event]


FORMS = {
    "file": FILE,
    "pipe": perfdata.pipe_form([CLOCK], RECORDS),
    "old magic": b"PERFFILE" + FILE[8:],
    "zstd": perfdata.file_form([CLOCK], perfdata.compressed(FRAME)),
    "zstd, records across pieces": perfdata.file_form([CLOCK], perfdata.compressed(FRAME, 37)),
    "zstd, second form": perfdata.pipe_form([CLOCK], perfdata.compressed(FRAME, 501, True)),
    "zstd, a frame for each record": perfdata.file_form([CLOCK], [
        record(81, perfdata.stored_zstd_frame(each)) for each in RECORDS]),
    "shortest attr": perfdata.file_form(with_attr_size(64), RECORDS),
    "long attr": perfdata.file_form(with_attr_size(512), RECORDS),
    "long attr in a pipe": perfdata.pipe_form(with_attr_size(512), RECORDS),
    "long samples": perfdata.file_form([CLOCK], RECORDS[:2] + [
        record(9, sample[8:] + words(7, 8, 9)) for sample in SAMPLES]),
    "unknown features": perfdata.file_form([CLOCK], RECORDS, {0: b"?", 77: bytes(99), 255: b"x"}),
    "unknown feature in a pipe": perfdata.pipe_form([CLOCK], [record(80, words(200, 1)), *RECORDS]),
    "a later version of our records": perfdata.file_form([CLOCK], [
        perfdata.extension(1, b"not a text any more", version=2), perfdata.extension(999, b"?"),
        *RECORDS, perfdata.extension(8)]),
    "simpleperf's old tracing record": perfdata.file_form([CLOCK], [
        record(66, perfdata.padded(struct.pack("<I", len(FORMATS)) + FORMATS)), *RECORDS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_by_name_and_on_standard_input(pmuscope, form):
    save(FORMS[form])
    assert perfdata.folded(pmuscope) == STACKS
    info = pmuscope.json("info", "-i", "-", input=FORMS[form], text=False)
    assert (info["samples"], info["period"], info["complete"], info["warnings"]) == \
        (100, 100000, True, [])
    assert info["compressed"] == form.startswith("zstd")


@pytest.mark.parametrize("kind", [23, 63, 100, 0x12345])
@pytest.mark.parametrize("run", [1, 2, 20])
@pytest.mark.parametrize("compress", [False, True])
def test_unknown_records_are_skipped_by_size(pmuscope, kind, run, compress):
    records = [each + record(kind, words(1, 2)) * run for each in RECORDS]
    perfdata.write([CLOCK], perfdata.compressed(perfdata.stored_zstd_frame(b"".join(records)), 1000)
                   if compress else records)
    info = pmuscope.json("info")
    assert (info["samples"], info["complete"], info["warnings"]) == \
        (100, True, [f"skipped {102 * run} records of unknown types"])


@pytest.mark.parametrize("content", [b"2ELIFREP" + FILE[8:], b"PERFFILE" + struct.pack(">Q", 104)])
def test_big_endian_is_refused(pmuscope, content):
    save(content)
    assert "big-endian" in pmuscope("report", status=1).stderr


def test_a_32_bit_machines_addresses(pmuscope):
    kernel = record(1, struct.pack("<iIQQQ", -1, 0, 0xc0000000, 0x1000000, 0xc0000000)
                    + perfdata.text("[kernel.kallsyms]_text") + CLOCK.trailer(0, 0, 0),
                    perfdata.KERNEL)
    perfdata.write([CLOCK], [kernel, CLOCK.map(1, 0x8048000, 0x1000, "/a"), CLOCK.sample(
        2, 0xc0000010, mode=perfdata.KERNEL,
        chain=[perfdata.CONTEXT_KERNEL, 0xc0000010, perfdata.CONTEXT_USER, 0x8048010])],
        features={6: struct.pack("<I", 8) + perfdata.text("i686")})
    assert [frame["dso"] for frame in pmuscope.json_lines("script")[0]["stack"]] == \
        ["[kernel.kallsyms]", "/a"]


def write_directory(parts):
    os.mkdir("perf.data")
    perfdata.write([CLOCK], RECORDS[:1], "perf.data/data", features=DIRECTORY_FORMAT)
    for number, records in parts.items():
        save(b"".join(records), f"perf.data/data.{number}")


def test_a_directory_is_read_in_time_order(pmuscope):
    many = [CLOCK.sample(time, 0x1000) + ROUND for time in range(10, 3010)]
    write_directory({0: many[0::2], 1: [], 2: perfdata.compressed(
        perfdata.stored_zstd_frame(b"".join(many[1::2]))), 3: RECORDS[1:2]})
    assert [(sample["time"], sample["comm"], sample["dso"])
            for sample in pmuscope.json_lines("script")] == \
        [(time, "work", "/a") for time in range(10, 3010)]
    assert pmuscope.json("info")["form"] == "directory"
    assert "name the directory" in pmuscope("info", "-i", "perf.data/data", status=1).stderr


@pytest.mark.unsanitized
def test_a_quiet_file_of_a_large_directory_does_not_run_ahead(pmuscope):
    sample = CLOCK.sample(5, 0x1000, chain=[0x1000])
    busy = perfdata.compressed(perfdata.repeating_zstd_frame(sample, 600))
    write_directory({0: busy, 1: busy, 2: [CLOCK.name_thread(10**10, "later")]})
    assert perfdata.folded(pmuscope) == {"work;[unknown]": 2 * (1 + 600 * 2048) * 1000}


@pytest.mark.parametrize("parts, samples", [({0: SAMPLES[:30], 2: SAMPLES[30:]}, 100), ({}, 0)])
def test_a_directory_that_lacks_a_file_is_incomplete(pmuscope, parts, samples):
    write_directory(parts)
    info = pmuscope.json("info")
    assert (info["samples"], info["complete"], len(info["warnings"])) == (samples, False, 1)


@pytest.fixture(scope="module")
def program(compile_program):
    need_perf_events()
    return compile_program("reading/programs/split.c", "-fno-omit-frame-pointer")


@pytest.mark.parametrize("options", ["-z", "--threads", "--threads -z", "pipe", "pipe -z"])
def test_perfs_own_forms(pmuscope, perf, program, options):
    event = ("-e", "cpu-clock:u", "-g", "--user-callchains", program, "threads")
    if "pipe" in options:
        save(perf.record("-o", "-", *options.split()[1:], *event, text=False).stdout)
    else:
        perf.record("-o", "perf.data", *options.split(), *event)
    ours, theirs = (tool("script", "-i", "perf.data", "-F", "comm,tid,time,ip,dso",
                         "--ns", "-G").stdout
                    for tool in (pmuscope, perf))
    assert "/split" in ours and sorted(ours.splitlines()) == sorted(theirs.splitlines())
    assert pmuscope.json("info")["complete"]


def test_every_sample_field(pmuscope):
    hardware_index, counters = 1 << 17, 1 << 19
    event = Event(fields=(1 << 24) - 1, read_format=0b10011,
                  more=bytes(24) + words(hardware_index | counters, 0b111, 64, 0b11))
    before = words(1, 0x1010, 6 << 32 | 5, 777, 0xadd, 1, 99, 3, 4242, *[11] * 4,
                   2, 0x1010, 0x2020) \
        + struct.pack("<I", 12) + b"r" * 12 + words(2, 31, 0xf1, 0x71, 1, 0xf2, 0x72, 2, 0, 0)
    after = words(55, 0x142, 0, 2, 1, 2, 0x999, 1, 4096, 2 << 20, 16, 0, 0)
    with_stack = words(2, 1, 2, 3, 64) + bytes(64) + words(8)
    perfdata.write([event], [record(9, before + user + after) for user in (with_stack, words(0, 0))]
                   + [record(9, before + with_stack + after[:-8])])
    expected = {"pid": 5, "tid": 6, "time": 777, "cpu": 3, "period": 4242, "ip": "0x1010",
                "addr": "0xadd", "weight": 55, "data_src": "0x142", "phys_addr": "0x999",
                "data_page_size": 4096, "code_page_size": 2 << 20, "branches": [
                    {"from": "0xf1", "to": "0x71", "mispredicted": True},
                    {"from": "0xf2", "to": "0x72", "mispredicted": False}]}
    samples = pmuscope.json_lines("script")
    assert [{key: sample[key] for key in expected} for sample in samples] == [expected] * 2
    assert "damaged in 1 place" in pmuscope("info").stderr


@pytest.mark.parametrize("flags, config, period", [
    (0, 2, 1000), (perfdata.FREQUENCY, 0, 10**6), (perfdata.FREQUENCY, 2, 1)])
def test_a_sample_with_no_period(pmuscope, flags, config, period):
    perfdata.write([Event(fields=perfdata.IP, flags=flags, config=config)], [record(9, words(16))])
    assert pmuscope.json("info")["period"] == period


def test_a_sample_with_no_branches_may_lack_their_index(pmuscope):
    event = Event(fields=perfdata.USUAL | perfdata.BRANCHES, more=bytes(24) + words(1 << 17))
    perfdata.write([event], [event.sample(1, 0x10, after=after)
                             for after in (words(0), words(0, 5))])
    assert pmuscope.json("info")["samples"] == 2


def test_one_events_branch_counters_are_in_the_samples_of_its_whole_group(pmuscope):
    fields = perfdata.USUAL | perfdata.BRANCHES | perfdata.WEIGHT
    events = [Event("a", 1, fields), Event("b", 2, fields, more=bytes(24) + words(1 << 19)),
              Event("alone", 3, fields)]
    group = struct.pack("<II", 1, 8) + perfdata.text("group") + struct.pack("<II", 0, 2)
    perfdata.write(events, [events[0].sample(1, 0x10, after=words(1, 0xf, 0x7, 0, 3, 55)),
                            events[2].sample(2, 0x10, after=words(1, 0xf, 0x7, 0, 66))],
                   features={17: group})
    assert [sample["weight"] for sample in pmuscope.json_lines("script")] == [55, 66]


def test_a_group_read_gives_each_member_what_it_counted_since_the_last(pmuscope):
    layout = {"fields": perfdata.USUAL | perfdata.READ,
              "read_format": perfdata.FORMAT_ID | perfdata.FORMAT_GROUP | 0b10011}
    leader, member = Event("leader", 1, **layout), Event("member", 2, **layout)
    member.attr = member.attr[:16] + words(0) + member.attr[24:]
    perfdata.write([leader, member], [
        leader.sample(time, 0x10, counts=words(2, 8, 8, first, 1, 0, second, 2, 0))
        for time, first, second in [(3, 350, 12), (1, 100, 5), (2, 200, 5)]])
    assert [(sample["event"], sample["period"]) for sample in pmuscope.json_lines("script")] == \
        [("leader", 100), ("member", 5), ("leader", 100), ("leader", 150), ("member", 7)]
    assert "1 in 0" not in pmuscope("info").stdout
    assert "sample_period" not in pmuscope.json("info")["events"][1]


def test_a_guests_addresses_are_not_the_hosts(pmuscope):
    perfdata.write([CLOCK], RECORDS[:2] + [CLOCK.sample(5, 0x1010, mode=mode)
                                           for mode in (2, 4, 5)])
    assert [(sample["mode"], sample.get("dso")) for sample in pmuscope.json_lines("script")] == \
        [("user", "/a"), ("guest-kernel", None), ("guest-user", None)]
    assert pmuscope.json("report")["events"][0]["samples"] == 3


def test_deferred_call_chains(pmuscope):
    event = Event(flags=perfdata.DEFERS_CHAINS)

    def sample(time, cookie, pid=1):
        return event.sample(time, time, pid=pid, mode=perfdata.KERNEL,
                            chain=[perfdata.CONTEXT_KERNEL, time,
                                   perfdata.CONTEXT_DEFERRED, cookie])

    perfdata.write([event], [
        sample(1, 7), sample(2, 8, pid=2), ROUND, event.deferred_chain(5, 7, 0x70, 0x71), ROUND,
        sample(3, 7), event.sample(4, 4, 0x40), ROUND, sample(6, 7),
        sample(7, 9, pid=2), event.deferred_chain(8, 9, 0x90, pid=2), sample(9, 10)])
    assert sorted(stacks_of(pmuscope)) == [[1, 0x70, 0x71], [2, "cut"], [3, 0x70, 0x71], [4, 0x40],
                                           [6, 0x70, 0x71], [7, 0x90], [9, "cut"]]


def test_the_kernels_deferred_call_chains(pmuscope, perf, program, compile_program):
    preloaded = compile_program("reading/programs/defer_chains.c", "-shared", "-fPIC")
    result = perf.record("-o", "perf.data", "-B", "-e", "cpu-clock:u", "-g", "--user-callchains",
                         program, env={**os.environ, "LD_PRELOAD": str(preloaded)}, status=None)
    marker = words(perfdata.CONTEXT_DEFERRED)
    if result.returncode or marker not in pathlib.Path("perf.data").read_bytes():
        pytest.skip("this kernel cannot defer call chains")
    stacks = perfdata.folded(pmuscope, "--no-inline")
    in_heavy = [stack for stack in stacks if stack.endswith(";heavy")]
    assert in_heavy and all(";main;work;" in stack for stack in in_heavy)
    assert len(pmuscope.json_lines("script")) == pmuscope.json("info")["samples"]


def test_hybrid_events_are_merged_unless_asked(pmuscope):
    events = [Event(name, identity, kind=0) for identity, name in enumerate(
        ["cpu_core/cycles/P", "cpu_atom/cycles/P", "cpu_atom/instructions/"], 1)]
    perfdata.write(events, [event.sample(1, 0x10) for event in events])

    def totals(*options):
        return {event["name"]: event["samples"]
                for event in pmuscope.json("report", *options)["events"]}

    assert totals() == {"cycles:P": 2, "instructions": 1}
    assert totals("--split-hybrid") == {event.name: 1 for event in events}


def test_trace_data_is_skipped_with_a_note(pmuscope):
    trace = record(71, words(len(SAMPLES[0]) * 4, 0, 0, 0, 0)) + SAMPLES[0] * 4
    save(perfdata.pipe_form([CLOCK], [trace, *RECORDS, trace]))
    info = pmuscope.json("info")
    assert (info["samples"], info["complete"]) == (100, True)
    assert "bytes of hardware trace" in info["warnings"][0]


def test_losses_are_counted(pmuscope):
    trailer = CLOCK.trailer(5, 1, 1)
    perfdata.write([CLOCK], RECORDS + [record(2, words(1, 30) + trailer),
                                       record(13, words(4) + trailer),
                                       record(13, words(500) + trailer, 1 << 15),
                                       record(5, words(5, 1, 1) + trailer)])
    info = pmuscope.json("info")
    assert (info["lost"], info["throttles"]) == (34, 1)
    assert info["warnings"] == ["34 samples were lost while recording",
                                "the kernel throttled sampling 1 time, so totals are too low"]
