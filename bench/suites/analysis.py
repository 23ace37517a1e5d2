"""The default report, source lines and script, each against perf's same command."""
from bench import recordings
from bench.harness import Bench

PERF_LIMIT_SECONDS = 100
# Our arguments, perf's, and the least speed-up wanted on each recording.
COMMANDS = {
    "report": (["report"], ["report", "--stdio"], {"fp": 50, "dwarf": 50, "many": 5}),
    "report --sort srcline": (["report", "--sort", "srcline"],
                              ["report", "--stdio", "--sort", "srcline"], {"dwarf": 50}),
    "script": (["script"], ["script"], {"flat": 5, "fp": 5, "dwarf": 5}),
}


def run(bench: Bench) -> None:
    for label, (our_words, perf_words, targets) in COMMANDS.items():
        for name in recordings.USUAL:
            path = recordings.recording(bench, name)
            bench.forget_store()
            ours, cat = bench.measure([bench.pmuscope, *our_words, "-i", path], ["cat", path])
            # Once, since it takes up to minutes.
            perf = bench.measure_once(["perf", *perf_words, "-i", path], PERF_LIMIT_SECONDS)
            stopped = ", where it was stopped" if perf.timed_out else ""
            bench.figure(f"{name}: {label}, times faster", perf.wall / ours.wall, "x",
                         f"{ours.wall:.3f} s, {ours.wall / cat.wall:.1f}x cat, "
                         f"{ours.peak_mb:.0f} MB; perf {perf.wall:.2f} s{stopped}",
                         at_least=targets.get(name))
