"""seeds.py FOLDER: writes starting points for the fuzzers whose input has a long preamble."""
import pathlib
import sys

from support import perfdata


def recordings():
    clock = perfdata.Event(flags=perfdata.DEFERS_CHAINS)
    faults = perfdata.Event("cpu_atom/faults/", identity=2, config=2)
    records = [
        clock.name_thread(1, "seed", misc=perfdata.EXEC), clock.map(2, 0x1000, 0x4000, "/seed"),
        clock.sample(3, 0x1010, 0x2020), clock.fork(4, 2, 1), perfdata.ROUND,
        faults.sample(5, 0x1010, 0, pid=2),
        clock.sample(6, 0x10, mode=perfdata.KERNEL, chain=[0x10, perfdata.CONTEXT_DEFERRED, 7]),
        clock.deferred_chain(7, 7, 0x1010), perfdata.record(2, perfdata.words(1, 5, 1, 8, 1)),
        perfdata.record(65, b"PMUSCOPE\5\0\1\0\x40\0\0\0" + bytes(64)),
    ]
    yield perfdata.file_form([clock, faults], records)
    yield perfdata.pipe_form([clock, faults], records)
    yield perfdata.pipe_form([clock],
                             perfdata.compressed(perfdata.stored_zstd_frame(b"".join(records)), 100))
    everything = perfdata.Event(fields=(1 << 24) - 1, read_format=15,
                                more=bytes(32) + perfdata.words(0xff0fff))
    yield perfdata.file_form([everything], [perfdata.record(9, perfdata.words(*[1] * 12, 0, *[8] * 64))])


folder = pathlib.Path(sys.argv[1], "perfdata")
folder.mkdir(parents=True, exist_ok=True)
for number, recording in enumerate(recordings()):
    (folder / f"seed-{number}").write_bytes(recording)
