"""A cut, unfinished or damaged recording gives what it still holds, and one warning."""
import json
import os
import pathlib
import random
import resource
import struct

import pytest

from support import perfdata, product
from support.perfdata import Event, ROUND, record, words
from support.recording import need_perf_events, running, wait_until

COPIES = int(os.environ.get("PMUSCOPE_DAMAGED_COPIES", 20))
CLOCK = Event()
SAMPLES = [CLOCK.sample(time, 0x7f0000001000 + time, 0x2020) for time in range(1, 201)]
SIZE = len(SAMPLES[0])


def save(content):
    pathlib.Path("perf.data").write_bytes(content)


def salvage(pmuscope, *options, **more):
    """The samples of a recording that is not whole, and the warning."""
    info = pmuscope.json("info", *options, **more)
    assert not info["complete"]
    (warning,) = info["warnings"]
    return info["samples"], warning


def frames(records, count):
    return [record(81, perfdata.stored_zstd_frame(b"".join(records[at:at + count])))
            for at in range(0, len(records), count)]


@pytest.mark.parametrize("form", [perfdata.file_form, perfdata.pipe_form])
def test_a_cut_anywhere(pmuscope, form):
    whole = form([CLOCK], SAMPLES[:3])
    start = whole.index(SAMPLES[0])
    for size in [*range(0, start, 29), *range(start, len(whole), 17), len(whole) - 1]:
        save(whole[:size])
        result = pmuscope("info", "--json", status=None if size < start else 0)
        if result.returncode:
            assert result.returncode == 1 and "perf.data: " in result.stderr
            continue
        info = json.loads(result.stdout)
        assert info["samples"] == min(max(size - start, 0) // SIZE, 3)
        # Nothing tells a pipe that ends between two records from a whole one.
        if form == perfdata.file_form or (size > start and (size - start) % SIZE):
            assert not info["complete"] and len(info["warnings"]) == 1


def test_a_cut_in_a_compressed_record(pmuscope):
    pieces = perfdata.compressed(perfdata.stored_zstd_frame(b"".join(SAMPLES)), 1000)
    for records in pieces[:-1], [*pieces[:-1], pieces[-1][:-5]]:
        samples, warning = salvage(pmuscope, "-i", "-", text=False,
                                   input=perfdata.pipe_form([CLOCK], records))
        assert 180 < samples < 200 and "truncated" in warning


@pytest.fixture(scope="module")
def program(compile_program):
    need_perf_events()
    return compile_program("reading/programs/split.c", "-fno-omit-frame-pointer")


@pytest.mark.parametrize("options", ["", "-z", "--threads"])
def test_a_killed_perf(pmuscope, program, options):
    def has_samples():
        result = pmuscope("info", "--json", status=None)
        return result.returncode == 0 and json.loads(result.stdout)["samples"] > 100

    # On one CPU, or the mappings could be in a ring that perf never came to write.
    cpu = min(os.sched_getaffinity(0))
    with running(product.need_program("perf"), "record", "--no-bpf-event", "-o", "perf.data",
                 "-m", "2", "-e", "cpu-clock:u", *options.split(), "taskset", "-c", cpu,
                 "sh", "-c", 'echo ready; exec "$0" forever', program):
        wait_until(has_samples)
    samples, warning = salvage(pmuscope)
    assert samples > 100 and "unfinished" in warning
    (event,) = pmuscope.json("report")["events"]
    assert event["samples"] == samples and event["rows"][0]["symbol"] == "heavy"


def with_header(kind=9, size=SIZE):
    return struct.pack("<IHH", kind, perfdata.USER, size) + SAMPLES[50][8:]


DAMAGE = {
    "size 0": with_header(size=0), "size too small": with_header(size=SIZE - 16),
    "size odd": with_header(size=SIZE + 3), "size past the end": with_header(size=65000),
    "size ends at a small number": with_header(size=SIZE * 40 + 8),
    "size ends at an address": with_header(size=SIZE * 40 + 16),
    "size ends at a later record": with_header(size=SIZE * 40),
    "a round's size": record(68, bytes(SIZE * 40))[:8], "type of trace data": with_header(71),
    "type of tracepoint formats": with_header(66), "type of an attr": with_header(64),
    "size of trace data": record(71, words(1 << 30, 0, 0, 0, 0)),
    "chain too long": SAMPLES[50][:48] + words(1 << 61) + SAMPLES[50][56:],
    "zeros": bytes(4096), "noise": random.Random(1).randbytes(5001),
    "text": b"[ perf record: Woken up 1 times to write data ]\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("compress", [False, True])
def test_the_next_good_record_is_found(pmuscope, damage, compress):
    records = [*SAMPLES[:50], DAMAGE[damage], *SAMPLES[51:]]
    perfdata.write([CLOCK], frames(records, 100) if compress else records)
    samples, warning = salvage(pmuscope)
    assert samples == 199 and "damaged in" in warning
    assert len(pmuscope.json_lines("script")) == 199


def test_a_long_stretch_of_damage_in_a_pipe(pmuscope):
    content = perfdata.pipe_form([CLOCK], [*SAMPLES, bytes(3 << 20), *SAMPLES])
    assert salvage(pmuscope, "-i", "-", input=content, text=False)[0] == 400


def test_a_damaged_zstd_frame_costs_no_other(pmuscope):
    pieces = frames(SAMPLES, 20)
    pieces[3] = pieces[3][:8] + b"?" + pieces[3][9:]
    perfdata.write([CLOCK], pieces)
    samples, warning = salvage(pmuscope)
    assert samples == 180 and "damaged in 1 place" in warning


def test_a_changed_byte_in_our_compressed_data_is_noticed(pmuscope):
    need_perf_events()
    pmuscope("record", "-z", "sleep", 0)
    content = pathlib.Path("perf.data").read_bytes()
    frame = content.index(b"\x28\xb5\x2f\xfd")
    size, = struct.unpack_from("<H", content, frame - 2)
    unnoticed = 0
    for at in range(frame + 16, frame + size - 8, size // 30):
        save(content[:at] + bytes([content[at] ^ 0x11]) + content[at + 1:])
        unnoticed += pmuscope.json("info")["complete"]
    # A frame has a few bits that decode to the same bytes either way.
    assert unnoticed <= 2


def test_the_rest_of_a_damaged_zstd_stream_is_said_to_be_lost(pmuscope):
    frame = bytearray(perfdata.stored_zstd_frame(b"".join(SAMPLES)))
    frame[6 + 1027 * 5] |= 6
    perfdata.write([CLOCK], perfdata.compressed(bytes(frame), 1027))
    samples, warning = salvage(pmuscope)
    assert samples == pytest.approx(5 * 1024 // SIZE, abs=1)
    assert "damaged in 1 place" in warning
    assert f"{len(frame) - 5 * 1027} compressed bytes" in warning


def test_a_damaged_feature_costs_no_sample(pmuscope):
    perfdata.write([CLOCK], SAMPLES, features={3: struct.pack("<I", 999), 11: b"\xff" * 8})
    assert salvage(pmuscope) == (200, "perf.data is damaged in 2 places; the rest was read")


@pytest.mark.parametrize("content", [b"", b"PERF", b"\x7fELF" + bytes(200), b"some text\n" * 50],
                         ids=len)
@pytest.mark.parametrize("command", ["info", "report", "script", "export --format folded"])
def test_what_is_no_recording_says_so(pmuscope, command, content):
    save(content)
    assert "not a perf.data recording" in pmuscope(*command.split(), status=1).stderr
    assert b"not a perf.data recording" in pmuscope(*command.split(), "-i", "-", input=content,
                                                    text=False, status=1).stderr


def test_other_things_in_a_recordings_place(pmuscope):
    assert "pmuscope record" in pmuscope("report", status=1).stderr
    assert "not a perf.data recording" in pmuscope("report", "-i", "/dev/zero", status=1).stderr
    os.mkdir("perf.data")
    assert "not a perf.data recording" in pmuscope("report", status=1).stderr
    os.mkfifo("perf.data/data")
    assert "not a regular file" in pmuscope("report", status=1).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("piece", [600, 60000])
@pytest.mark.parametrize("command", ["info", "report"])
def test_a_compression_bomb_is_refused_within_a_cap_on_memory(pmuscope, command, piece):
    bomb = perfdata.repeating_zstd_frame(SAMPLES[0], 100000)
    perfdata.write([CLOCK], perfdata.compressed(bomb, piece))
    cap = 512 << 20
    result = pmuscope(command, status=1, timeout=30, env={**os.environ, "MALLOC_ARENA_MAX": "1"},
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)))
    assert "past the limit" in result.stderr


def test_a_high_ratio_below_the_limit_is_read(pmuscope):
    sample = CLOCK.sample(1, 0x10, after=bytes(64))
    assert len(sample) == 136
    perfdata.write([CLOCK], perfdata.compressed(perfdata.repeating_zstd_frame(sample, 17 * 4)))
    assert pmuscope.json("info")["samples"] == 1 + 4 * 16384


def test_too_many_events_are_refused(pmuscope):
    save(b"PERFILE2" + words(16) + record(64, Event(kind=2, size=64).attr) * 65537)
    assert "limit of 65536" in pmuscope("info", status=1).stderr


def test_the_deepest_chain_that_a_record_holds(pmuscope):
    perfdata.write([CLOCK], [CLOCK.sample(1, *range(1, 8184)), ROUND])
    assert len(pmuscope.json_lines("script")[0]["stack"]) == 8183


def damaged_copies(whole, places):
    """Each has 8 bytes changed, and its seed in its name."""
    for seed in range(COPIES):
        chance, content, copy = random.Random(seed), bytearray(whole), pathlib.Path(f"{seed}.data")
        for at in chance.sample(places, 8):
            content[at] ^= chance.randrange(1, 256)
        copy.write_bytes(content)
        yield copy
        copy.unlink()


def samples_found(pmuscope, path):
    report, script = (pmuscope(*command, "-i", path, status=None, timeout=30)
                      for command in (("report", "--json"), ("script",)))
    assert report.returncode in (0, 1) and script.returncode == report.returncode, path
    events = [] if report.returncode else json.loads(report.stdout)["events"]
    return sum(event["samples"] for event in events)


@pytest.mark.parametrize("recorder, options", [
    ("perf", ""), ("perf", "-g --user-callchains"), ("pmuscope", ""), ("pmuscope", "-z")])
def test_random_damage(pmuscope, perf, program, recorder, options):
    arguments = ("-o", "perf.data", "-e", "cpu-clock:u", "-F", "8000", *options.split(), program,
                 "threads")
    perf.record(*arguments) if recorder == "perf" else pmuscope("record", *arguments)
    whole, samples = pathlib.Path("perf.data").read_bytes(), samples_found(pmuscope, "perf.data")
    shares = [samples_found(pmuscope, copy) / samples
              for copy in damaged_copies(whole, range(len(whole)))]
    good = sum(share >= 0.95 for share in shares)
    print(f"{good} of {COPIES} copies gave 95% of their samples; "
          f"on average they gave {sum(shares) / COPIES:.1%}")
    # A few copies are too few to measure a rate by, and a compressed byte stands for many.
    if "-z" not in options:
        assert good >= (0.95 if COPIES >= 500 else 0.7) * COPIES


def test_random_damage_to_tracepoint_formats(pmuscope, perf):
    product.need_root()
    perf.record("-o", "perf.data", "-e", "sched:sched_switch,sched:sched_process_exec,"
                "kmem:mm_page_alloc,timer:hrtimer_start", "sleep", "0.01")
    whole = pathlib.Path("perf.data").read_bytes()
    formats = range(whole.index(b"\nformat:\n"), whole.index(b"\n", whole.rindex(b"print fmt:")))
    for copy in damaged_copies(whole, formats):
        for options in (), ("--json",):
            pmuscope("script", "-i", copy, "--kallsyms", os.devnull, *options, timeout=30)


@pytest.mark.parametrize("print_format, value, printed", [
    ('"%d", 12 / REC->x', 4, "3"), ('"%d", 12 / REC->x', 0, "[fields unreadable]"),
    ('"%s", __print_hex(REC->x, REC->x)', 1 << 30, "[fields unreadable]"),
    ('"%d", REC->x % 0', 4, "[FAILED TO PARSE] x=4"),
    ('"%s", __print_flags(REC->y, "|", { 1, "A" })', 4, "[FAILED TO PARSE] x=4")])
def test_tracepoints_that_would_crash_libtraceevent(pmuscope, print_format, value, printed):
    event = Event("test:said", kind=2, config=7, fields=perfdata.USUAL | perfdata.RAW)
    perfdata.write([event], [event.sample(1, 0x10, after=perfdata.traced(7, value))],
                   features={1: perfdata.tracing_data(7, "int x", print_format)})
    assert pmuscope("script", "-F", "trace").stdout == printed + "\n"
    assert pmuscope.json_lines("script")[0]["fields"] == {"x": value}
