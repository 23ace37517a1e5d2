"""How report's time and memory grow with the recording, and what a second core gives."""
import os

from bench import recordings
from bench.harness import Bench, Command


def measure_growth(bench: Bench) -> None:
    small, large = (recordings.recording(bench, name) for name in ("dwarf", "dwarf-large"))
    size = large.stat().st_size / small.stat().st_size
    stacks = [len(recordings.folded_stacks(bench, path)) for path in (small, large)]
    before, after = bench.measure([bench.pmuscope, "report", "-i", small],
                                  [bench.pmuscope, "report", "-i", large])
    bench.figure(f"time, for {size:.1f} times the bytes", after.wall / before.wall, "x",
                 f"{before.wall:.3f} s, then {after.wall:.3f} s", at_most=round(1.2 * size, 1))
    bench.figure("peak memory, against the growth of distinct stacks",
                 after.peak_mb / before.peak_mb, "x",
                 f"{before.peak_mb:.0f} MB for {stacks[0]:,}, then {after.peak_mb:.0f} MB for "
                 f"{stacks[1]:,}", at_most=round(stacks[1] / stacks[0], 1))


def measure_cores(bench: Bench) -> None:
    cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))]
    if len(cpus) < 2:
        print("two cores against one: skipped, since there is one core")
        return
    report: Command = [bench.pmuscope, "report", "-i", recordings.recording(bench, "dwarf-large")]
    one, two = bench.measure(["taskset", "-c", cpus[0], *report],
                             ["taskset", "-c", ",".join(cpus[:2]), *report])
    bench.figure("two cores against one", one.wall / two.wall, "x",
                 f"{one.wall:.3f} s, then {two.wall:.3f} s", at_least=1.6)


def run(bench: Bench) -> None:
    bench.forget_store()
    measure_growth(bench)
    measure_cores(bench)
