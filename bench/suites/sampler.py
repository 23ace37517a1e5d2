"""What the software branch sampler costs its workload, and how many of its stacks are full."""
import re
import statistics
import subprocess

from bench import programs
from bench.harness import ROOT, Bench, Command

DEPTHS = re.compile(r"(\d+) of (\d+) branch stacks are full; (\d+) end at a system call")
# Stacks a second, and their depth. A depth of 1 shows what the stop alone costs.
USUAL = (500, 16)
SETTINGS = (USUAL, (500, 1), (125, 64))


def timed(bench: Bench, prefix: Command, workload: Command) -> tuple[float, float, str]:
    """The workload's own wall time, the CPU time of all the rest, and what was said."""
    timer = ["bash", "-c", 'TIMEFORMAT="timed %R %U %S"; time "$@" >/dev/null', "bash"]
    said = subprocess.run([*timer, *prefix, *timer, *workload], cwd=bench.folder, text=True,
                          env=bench.environment, capture_output=True, check=True).stderr
    inner, outer = ([float(word) for word in line.split()]
                    for line in re.findall(r"^timed (.*)", said, re.MULTILINE))
    return inner[0], sum(outer[1:]) - sum(inner[1:]), said


def measure(bench: Bench, name: str, workload: Command) -> None:
    def sampled(rate: int, depth: int) -> tuple[float, float, str]:
        return timed(bench, [bench.pmuscope, "record", "--branch-source", "software", "-F",
                             str(rate), "--branch-depth", str(depth), "-o", "sampler.data"],
                     workload)

    rounds = [(timed(bench, [], workload)[0], {setting: sampled(*setting) for setting in SETTINGS})
              for _ in range(7 * bench.runs)]
    for setting in SETTINGS:
        ratios = sorted(runs[setting][0] / plain for plain, runs in rounds)
        share = statistics.median(runs[setting][1] / runs[setting][0] for _, runs in rounds)
        bench.figure(f"{name}: wall time, {setting[0]} stacks of {setting[1]} a second",
                     statistics.median(ratios), "x",
                     f"from {ratios[0]:.3f} to {ratios[-1]:.3f} in {len(rounds)} rounds; the "
                     f"recorder takes {share:.0%} of a core",
                     at_most=1.05 if setting == USUAL else None)
    depths = DEPTHS.search(rounds[-1][1][USUAL][2])
    full, total, at_call = map(int, depths.groups()) if depths else (1, 1, 0)
    bench.figure(f"{name}: full stacks, of those with no system call",
                 100 * full / (total - at_call), "%", at_least=90)


def run(bench: Bench) -> None:
    measure(bench, "SQLite", [programs.sqlite(bench), "100000"])
    measure(bench, "python3.11d", ["python3.11d", ROOT / "bench/workloads/work.py", "25"])
