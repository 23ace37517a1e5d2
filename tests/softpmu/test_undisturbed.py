"""The software sampler changes no program's output or status.

PMUSCOPE_STRESS_RUNS sets the number of runs for each way of stopping threads; in half of them the
recorder is killed.
"""
import os
import random
import subprocess
import time

import pytest

from support import product
from support.recording import need_perf_events

SCENES = ["threads", "signals", "masks", "children", "calls", "timeouts", "jobs", "code"]
RUNS = int(os.environ.get("PMUSCOPE_STRESS_RUNS", 6))
STATUS = 42


@pytest.fixture(scope="session")
def behaviour(compile_program):
    return compile_program("softpmu/programs/behaviour.c")


@pytest.fixture(scope="session")
def undisturbed(behaviour):
    return product.run(behaviour, *SCENES, status=STATUS).stdout


@pytest.mark.threads
def test_output_and_status_stay_the_same(pmuscope, recorder, behaviour, undisturbed):
    for _ in range(RUNS // 2):
        result = product.run(*recorder, "-F", 5000, behaviour, *SCENES, status=STATUS)
        assert result.stdout == undisturbed
        assert pmuscope.json("info")["branch_entries"] > 0


@pytest.mark.unsanitized
def test_the_program_outlives_a_killed_recorder(recorder, behaviour):
    # Left out are the scenes that need the recorder to restart a call or to swallow a SIGURG.
    scenes = ["threads", "signals", "children", "jobs", "code"]
    expected = product.run(behaviour, *scenes, status=STATUS).stdout + f"{STATUS}\n"
    delays = random.Random(1)
    for _ in range(RUNS // 2):
        command = [*recorder, "-F", 10000, "sh", "-c", 'echo; "$@"; echo $?', "sh", behaviour,
                   *scenes]
        with subprocess.Popen(map(str, command), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              text=True) as running:
            running.stdout.readline()
            time.sleep(delays.uniform(0, 0.06))
            running.kill()
            assert running.stdout.read() == expected


@pytest.mark.parametrize("scene, output", [("urgent", "10"), ("masks", "1 1")])
def test_a_program_does_not_notice_the_timers_signal(pmuscope, behaviour, scene, output):
    result = pmuscope("record", "--branch-source", "software", "-F", 5000, behaviour, scene,
                      status=STATUS)
    assert result.stdout == f"{scene}: {output} \n"


def test_a_timer_never_shortens_a_write(pmuscope, behaviour):
    need_perf_events()
    result = pmuscope("record", "--branch-source", "software", "-F", 5000, behaviour, "pipes",
                      status=STATUS)
    assert result.stdout == "pipes: 0 0 \n"
