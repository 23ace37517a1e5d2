"""`mem` against `perf report --mem-mode`, on a million made-up IBS samples of a real program."""
import pathlib
import random
import shutil
from collections.abc import Iterator

from bench.harness import Bench
from bench.ibs_recording import Access, Mapping, write_recording

SAMPLES = 1_000_000
INSTRUCTIONS = 2000
THREADS = 8
PROGRAM_START, HEAP_START = 0x5500 << 32, 0x5600 << 32
ARRAY_START, STACK_START = 0x7e << 40, 0x7f << 40
MIB = 1 << 20
ARRAY_SIZE = 1024 * MIB
# Each level's share of the accesses, and its lowest latency.
LEVELS = {"l1": (70, 0), "l2": (14, 12), "l3": (8, 40), "dirty-peer": (1, 120), "dram": (7, 250)}


def accesses(code: list[int]) -> Iterator[Access]:
    """Hits go to the stack and a small heap; misses are spread over the array."""
    chance = random.Random(6)
    ips = chance.choices(code, [1 / rank for rank in range(1, len(code) + 1)], k=SAMPLES)
    levels = chance.choices(list(LEVELS), [share for share, _ in LEVELS.values()], k=SAMPLES)
    for ip, level in zip(ips, levels):
        start, size = ARRAY_START, ARRAY_SIZE
        if level in ("l1", "dirty-peer"):
            start, size = chance.choice([(STACK_START, 4096), (HEAP_START, 32768)])
        lowest = LEVELS[level][1]
        store = chance.random() < 0.3
        yield Access(ip, start + chance.randrange(0, size, 8), level,
                     0 if store else lowest + int(chance.random() * lowest), store,
                     tid=100 + chance.randrange(THREADS))


def make_recording(bench: Bench, path: pathlib.Path) -> None:
    program = pathlib.Path(shutil.copy(bench.pmuscope, path.with_suffix(".program")))
    functions = [line.split() for line in bench.run(["nm", "-S", program]).splitlines()]
    spans = [(int(words[0], 16), int(words[1], 16))
             for words in functions if len(words) == 4 and words[2] in "tT"]
    chance = random.Random(3)
    code = [PROGRAM_START + start + chance.randrange(size)
            for start, size in chance.choices(spans, k=INSTRUCTIONS)]
    mappings = [Mapping(PROGRAM_START, 64 * MIB, str(program), executable=True),
                Mapping(HEAP_START, MIB, "[heap]"), Mapping(ARRAY_START, ARRAY_SIZE, "//anon"),
                Mapping(STACK_START, MIB, "[stack]")]
    write_recording(path, mappings, accesses(code))


def run(bench: Bench) -> None:
    recording = bench.folder / "mem.data"
    if not recording.exists():
        make_recording(bench, recording)
    ours, = bench.measure([bench.pmuscope, "mem", "-i", recording])
    perf, = bench.measure(["perf", "report", "--mem-mode", "--stdio", "-i", recording], runs=1)
    bench.figure("mem, 1M samples: speed against perf --mem-mode", perf.wall / ours.wall, "x",
                 f"{ours.wall:.2f} s against {perf.wall:.1f} s; CPU time {ours.cpu:.2f} s "
                 f"against {perf.cpu:.1f} s", at_least=10)
    bench.figure("mem, 1M samples: peak memory against perf", ours.peak_mb / perf.peak_mb, "x",
                 f"{ours.peak_mb:.0f} MB against {perf.peak_mb:.0f} MB")
