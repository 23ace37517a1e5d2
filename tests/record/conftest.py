import pytest

from support import recording


@pytest.fixture(scope="session")
def busy(compile_program):
    """The workload of most tests here, which all need perf events."""
    recording.need_perf_events()
    return compile_program("record/programs/busy.c")
