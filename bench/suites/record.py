"""What recording costs: the workload's time, the recorder's, the file's size and the start."""
import json
import resource
import statistics

from bench.harness import Bench

SECONDS = 2
BUSIEST_USABLE_MACHINE = 0.1
PYTHON_WORK = """
import ast, difflib, inspect, json, pickle, resource
source = inspect.getsource(difflib)
for _ in range(24):
    pickle.loads(pickle.dumps(ast.parse(ast.unparse(ast.parse(source)))))
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime)
"""


def measure_gaps(bench: Bench) -> None:
    gaps = bench.compile("bench/programs/gaps.c")
    alone, recorded, recorder = [], [], []
    for _ in range(max(bench.runs, 5)):
        alone.append(float(bench.run([gaps, str(SECONDS)]).split()[0]))
        share, cpu = bench.run([bench.pmuscope, "record", "-F", "999", "-o", "gaps.data", gaps,
                                str(SECONDS)]).split()
        recorded.append(float(share))
        recorder.append(float(cpu) / SECONDS)
    # Other programs can only add gaps, so the quietest runs are the truest.
    if min(alone) > BUSIEST_USABLE_MACHINE:
        print(f"no figures for the workload's gaps: others took {min(alone):.0%} of its CPU")
        return
    bench.figure("time that the workload loses at 999 Hz", 100 * (min(recorded) - min(alone)), "%",
                 f"gaps {min(recorded):.2%} recorded, {min(alone):.2%} alone", at_most=3)
    bench.figure("recorder's share of a core, once started", 100 * statistics.median(recorder), "%",
                 "one busy thread, 40 frames", at_most=3)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_python(bench: Bench) -> None:
    work = ["python3.11d", "-c", PYTHON_WORK]
    shares = []
    for _ in range(max(bench.runs, 3)):
        before = children_cpu()
        own = float(bench.run([bench.pmuscope, "record", "-F", "999", "-o", "ours.data", *work]))
        shares.append((children_cpu() - before - own) / own)
    bench.figure("recorder's share of a core, start included", 100 * statistics.median(shares), "%",
                 f"python3.11d for {own:.1f} s", at_most=3)
    bench.run(["perf", "record", "--no-bpf-event", "-F", "999", "--call-graph", "dwarf", "-o",
               "perf-dwarf.data", *work])
    ours, theirs = (json.loads(bench.run([bench.pmuscope, "info", "--json", "-i", name]))
                    for name in ("ours.data", "perf-dwarf.data"))
    bench.figure("samples lost", 100 * ours["lost"] / (ours["lost"] + ours["samples"]), "%",
                 f"{ours['lost']} of {ours['samples']}", at_most=0.1)
    our_bytes = (bench.folder / "ours.data").stat().st_size / ours["samples"]
    their_bytes = (bench.folder / "perf-dwarf.data").stat().st_size / theirs["samples"]
    bench.figure("file smaller than perf's --call-graph dwarf", their_bytes / our_bytes, "x",
                 f"{our_bytes:.0f} against {their_bytes:.0f} bytes a sample", at_least=15)


def run(bench: Bench) -> None:
    measure_gaps(bench)
    measure_python(bench)
    ours, theirs = bench.measure([bench.pmuscope, "record", "-o", "true.data", "true"],
                                 ["perf", "record", "--no-bpf-event", "-o", "true.data", "true"],
                                 runs=max(bench.runs, 11))
    bench.figure("record true, as a share of perf's time", ours.wall / theirs.wall, "x",
                 f"{ours.wall * 1000:.0f} ms against {theirs.wall * 1000:.0f} ms", at_most=0.25)
