"""What counting costs before it counts anything."""
from bench.harness import Bench

RUNS = 101


def run(bench: Bench) -> None:
    ours, perfs = bench.measure([bench.pmuscope, "stat", "true"], ["perf", "stat", "true"],
                                runs=RUNS)
    bench.figure("stat true: time, of perf's", ours.wall / perfs.wall, "x",
                 f"{ours.wall * 1000:.1f} ms against {perfs.wall * 1000:.1f} ms", at_most=1)
