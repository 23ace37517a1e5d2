"""The same text must give the kernel the same attr as perf does."""
import pytest

from support import product
from support.mounts import in_own_mounts

pytestmark = pytest.mark.unsanitized

PMUS = {
    "cpu": {"type": 4, "format/event": "config:0-7,32-35", "format/umask": "config:8-15",
            "format/inv": "config:23", "format/cmask": "config:24-31",
            "format/ldlat": "config1:0-15", "events/loads": "event=0xcd,umask=0x1,ldlat=3"},
    "software": {"type": 1},
}

EVENTS = """
    cycles cpu-cycles instructions branches branch-misses cache-references cache-misses bus-cycles
    ref-cycles stalled-cycles-frontend idle-cycles-backend cpu-clock task-clock faults minor-faults
    major-faults cs migrations alignment-faults emulation-faults cgroup-switches dummy
    L1-dcache-loads L1-dcache-load-misses L1-icache-prefetch-misses LLC-stores l1d-write-miss
    dTLB-misses iTLB-loads branch-load-misses node-prefetches LLC
    r1a8 r1000000c2:u cycles:k cycles:uk cycles:h cycles:G cycles:H cycles:I cycles:ppp cycles:uD
    faults:e cycles/config=5/ cpu/event=0x1c2,umask=1,inv,cmask=2/ cpu/loads/ cpu/loads,ldlat=3/u
    cpu/config=0x1234,config1=7/ cpu/r1a8/ software/config=2/k
    mem:0x1000 mem:0x1000:w mem:0x1000/8:w:u mem:0x1000:x syscalls:sys_enter_getpid
""".split()


@pytest.fixture
def attrs(compile_program, pmuscope):
    logger = compile_program("pmu/programs/log_attrs.c", "-shared", "-fPIC")

    def of_both(text):
        return [product.run(*in_own_mounts("env", f"LD_PRELOAD={logger}", tool, "stat", "-e", text,
                                           "true", pmus=PMUS), status=None).stdout.splitlines()
                for tool in (pmuscope.path, product.need_program("perf"))]

    return of_both


@pytest.mark.parametrize("text", EVENTS)
def test_an_event_has_perfs_attr(attrs, text):
    ours, perfs = attrs(text)
    assert ours[0] == perfs[0]


@pytest.mark.parametrize("text", ["{cs,faults:k}:u,task-clock", "{cs,faults}:D", "name{cs,cs}"])
def test_a_group_has_perfs_attrs(attrs, text):
    ours, perfs = attrs(text)
    assert len(ours) > 1 and ours == perfs
