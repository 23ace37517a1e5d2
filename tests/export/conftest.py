import pytest

from support import gpu_records, recording, staged
from support.staged import BEGIN, END, INSTANT, MILLISECOND, START, VALUE


@pytest.fixture(scope="session")
def cast(compile_program):
    return compile_program("export/programs/cast.c", "-fcf-protection=none")


@pytest.fixture
def play(cast):
    """One second: 400 ms of parsing, then 500 of solving, then 100 on a second thread."""
    stage = staged.Stage(cast, ("cpu-clock", "page-faults"))
    stage.thread(2, "painter")
    stage.samples(400, "main;parse")
    stage.samples(300, "main;descend;descend;descend;solve")
    stage.samples(200, "main;wrapper")
    stage.samples(90, "render", tid=2)
    stage.samples(10, "render;</script><img src=x>", tid=2)
    stage.time = START + 10 * MILLISECOND + 7
    stage.samples(7, "main;render", event=1, period=3)
    stage.markers((BEGIN, 0, "load"), (VALUE, 100, "queue", 2.5), (END, 400),
                  (INSTANT, 450, "tick"), (BEGIN, 500, '"<b>think'), (END, 700))
    spans = [(START, START + 400 * MILLISECOND, 300.0),
             (START + 600 * MILLISECOND, START + 900 * MILLISECOND, 2400.0)]
    stage.records.append(gpu_records.gpu_record("gt0", gpu_records.ACTUAL, spans))
    stage.write()
    return stage


@pytest.fixture
def waits(cast):
    """One second: two waits of 400 and 200 ms, 100 ms of work, and a wait of 300 ms."""
    stage = staged.Stage(cast, ("cpu-clock", "off-cpu"))
    stage.wait(0, 400, "main;parse").wait(400, 600, "main;render")
    stage.samples(99, "main;solve")
    stage.wait(700, 1000, "main;parse").write()
    return stage


@pytest.fixture(scope="session")
def real_run(pmuscope, compile_program, tmp_path_factory):
    """A recording of two processes."""
    recording.need_perf_events()
    path = tmp_path_factory.mktemp("run") / "perf.data"
    program = compile_program("diff/programs/steps.c", "-DFAST")
    pmuscope("record", "-e", "cpu-clock:u", "-F", "4000", "-o", path,
             "sh", "-c", f"{program} & {program}; wait")
    return path


@pytest.fixture
def faults(pmuscope, compile_program):
    """A recording with data addresses, which needs no PMU."""
    recording.need_perf_events()
    pmuscope("record", "-e", "page-faults:u", "-c", "1", "-d",
             compile_program("export/programs/cast.c"))
