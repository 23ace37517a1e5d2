import platform

import pytest


@pytest.fixture(autouse=True)
def only_on_x86_64():
    if platform.machine() != "x86_64":
        pytest.skip("the software sampler is for x86-64")


@pytest.fixture(scope="session")
def without_perf(compile_program):
    """Words to put before a command, to deny it perf_event_open."""
    return [compile_program("doctor/programs/without_perf.c"), 1]


@pytest.fixture(scope="session", params=["timers", "no perf events"])
def recorder(request, pmuscope, without_perf):
    """The words that record branch stacks, for both ways of stopping threads."""
    prefix = [] if request.param == "timers" else without_perf
    return [*prefix, pmuscope.path, "record", "--branch-source", "software"]


@pytest.fixture(scope="session")
def split(compile_program):
    return compile_program("softpmu/programs/split.c")
