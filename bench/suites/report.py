"""report against perf's fastest report, in time and peak memory."""
from bench import recordings
from bench.harness import Bench


def run(bench: Bench) -> None:
    for name in recordings.USUAL:
        recordings.describe(bench, name)
        path = recordings.recording(bench, name)
        bench.forget_store()
        ours, perf, cat = bench.measure(
            [bench.pmuscope, "report", "-i", path],
            ["perf", "report", "--stdio", "--no-children", "--no-inline", "-i", path],
            ["cat", path])
        has_target = name != "many"
        bench.figure(f"{name}: report, times faster than perf", perf.wall / ours.wall, "x",
                     f"{ours.wall:.3f} s, {ours.wall / cat.wall:.1f}x cat; perf {perf.wall:.2f} s",
                     at_least=10 if has_target else None)
        # perf maps the whole recording. Ours is let go as it is read, and is not subtracted.
        perf_mb = perf.peak_mb - path.stat().st_size / 2**20
        bench.figure(f"{name}: report, share of perf's memory", ours.peak_mb / perf_mb, "x",
                     f"{ours.peak_mb:.0f} MB against {perf_mb:.0f} MB without the recording",
                     at_most=0.5 if has_target else None)
