"""What the software branch sampler costs its workload, and how many of its stacks are full."""
import re
import statistics
import subprocess

from bench import programs
from bench.harness import ROOT, Bench, Command

DEPTHS = re.compile(r"(\d+) of (\d+) branch stacks are full; (\d+) end at a system call")


def timed(bench: Bench, prefix: Command, workload: Command) -> tuple[float, float, str]:
    """The workload's own wall time, the CPU time of all the rest, and what was said."""
    timer = ["bash", "-c", 'TIMEFORMAT="timed %R %U %S"; time "$@" >/dev/null', "bash"]
    said = subprocess.run([*timer, *prefix, *timer, *workload], cwd=bench.folder, text=True,
                          env=bench.environment, capture_output=True, check=True).stderr
    inner, outer = ([float(word) for word in line.split()]
                    for line in re.findall(r"^timed (.*)", said, re.MULTILINE))
    return inner[0], sum(outer[1:]) - sum(inner[1:]), said


def measure(bench: Bench, name: str, workload: Command) -> None:
    record: Command = [bench.pmuscope, "record", "--branch-source", "software", "-F", "500",
                       "--branch-depth", "16", "-o", "sampler.data"]
    pairs = [(timed(bench, [], workload), timed(bench, record, workload))
             for _ in range(7 * bench.runs)]
    ratios = sorted(sampled[0] / plain[0] for plain, sampled in pairs)
    bench.figure(f"{name}: wall time when sampled", statistics.median(ratios), "x",
                 f"from {ratios[0]:.3f} to {ratios[-1]:.3f} in {len(pairs)} pairs", at_most=1.05)
    bench.figure(f"{name}: the recorder's share of a core",
                 100 * statistics.median(cpu / wall for _, (wall, cpu, _) in pairs), "%")
    depths = DEPTHS.search(pairs[-1][1][2])
    full, total, at_call = map(int, depths.groups()) if depths else (1, 1, 0)
    bench.figure(f"{name}: full stacks, of those with no system call",
                 100 * full / (total - at_call), "%", at_least=90)


def run(bench: Bench) -> None:
    measure(bench, "SQLite", [programs.sqlite(bench), "50000"])
    measure(bench, "python3.11d", ["python3.11d", ROOT / "bench/workloads/work.py", "3"])
