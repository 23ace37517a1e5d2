"""Writes perf.data files of ibs_op samples, for machines that have no IBS to record them with."""
import pathlib
import struct
from collections.abc import Iterable
from typing import NamedTuple

PMU_TYPE = 11
ZEN4_CAPABILITIES = 0xbff
PERIOD = 262096
RECORDS_PER_ROUND = 4096
# IP, TID, TIME, ADDR, CPU, RAW, WEIGHT and DATA_SRC.
SAMPLE_TYPE = 0xc48f
RAW_FIELD = 0x400
SAMPLE_ID_ALL = 1 << 18
USER_MODE, EXACT_IP, DATA_MAPPING = 2, 1 << 14, 1 << 13
RECORD_MMAP, RECORD_COMM, RECORD_SAMPLE, RECORD_FINISHED_ROUND = 1, 3, 9, 68
FEATURE_ARCH, FEATURE_CPUID, FEATURE_PMU_MAPPINGS = 6, 9, 16

L1_MISS = 1 << 7
BEYOND_L2 = L1_MISS | 1 << 20
# OP_DATA2, OP_DATA3's miss bits, and the level bits of the generic data source.
LEVELS = {
    "l1": (0, 0, 0xa << 5 | 1 << 33),
    "l2": (0, L1_MISS, 0x22 << 5 | 2 << 33),
    "l3": (0x21, BEYOND_L2, 0x42 << 5 | 3 << 33),
    "dirty-peer": (0x02, BEYOND_L2, 0x402 << 5 | 0x10 << 19 | 0xb << 33 | 1 << 37 | 1 << 43),
    "dram": (0x03, BEYOND_L2, 0x82 << 5 | 0xd << 33),
}


class Access(NamedTuple):
    ip: int
    address: int
    level: str = "l1"
    latency: int = 0
    store: bool = False
    width: int = 8
    tid: int = 100
    pid: int = 100


class Mapping(NamedTuple):
    start: int
    size: int
    name: str
    offset: int = 0
    executable: bool = False


def padded(text: str) -> bytes:
    encoded = text.encode(errors="surrogateescape")
    return encoded + bytes(8 - len(encoded) % 8)


def feature_text(text: str) -> bytes:
    return struct.pack("<I", len(padded(text))) + padded(text)


def task_record(kind: int, misc: int, pid: int, body: bytes) -> bytes:
    body = struct.pack("<II", pid, pid) + body + struct.pack("<IIQQ", pid, pid, 1, 0)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def sample(access: Access, time: int, raw: bool) -> bytes:
    data2, misses, level = LEVELS[access.level]
    data3 = (1 << access.store | misses | 3 << 17 | access.width.bit_length() << 22
             | access.latency << 32)
    payload = struct.pack("<II8Q", 68, ZEN4_CAPABILITIES, 3 << 17 | PERIOD >> 4, access.ip,
                          (access.latency + 9) << 16, data2, data3, access.address,
                          access.address & (1 << 36) - 1, 0) if raw else b""
    source = 2 << access.store | level | 1 << 24 | 0xa << 26
    return (struct.pack("<IHHQIIQQQ", RECORD_SAMPLE, USER_MODE | EXACT_IP, 64 + len(payload),
                        access.ip, access.pid, access.tid, time, access.address, 0)
            + payload + struct.pack("<QQ", access.latency, source))


def write_recording(path: pathlib.Path, mappings: Iterable[Mapping], accesses: Iterable[Access],
                    raw: bool = True, cpuid: str = "AuthenticAMD,25,17,1") -> None:
    """The mappings are those of process 100. Without `raw` there are only the generic fields."""
    data = [task_record(RECORD_COMM, 0, 100, padded("workload"))]
    data += [task_record(RECORD_MMAP, USER_MODE | (0 if each.executable else DATA_MAPPING), 100,
                         struct.pack("<QQQ", each.start, each.size, each.offset)
                         + padded(each.name)) for each in mappings]
    for time, access in enumerate(accesses, 2):
        data.append(sample(access, time, raw))
        if time % RECORDS_PER_ROUND == 0:
            data.append(struct.pack("<IHH", RECORD_FINISHED_ROUND, 0, 8))
    features = {FEATURE_ARCH: feature_text("x86_64"), FEATURE_CPUID: feature_text(cpuid),
                FEATURE_PMU_MAPPINGS: struct.pack("<II", 1, PMU_TYPE) + feature_text("ibs_op")}
    attr = struct.pack("<IIQQQQQ", PMU_TYPE, 128, 0, PERIOD,
                       SAMPLE_TYPE & ~(0 if raw else RAW_FIELD), 0, SAMPLE_ID_ALL).ljust(144, b"\0")
    header_size, data_size = 104, sum(map(len, data))
    position = header_size + len(attr) + data_size + 16 * len(features)
    with path.open("wb") as file:
        file.write(struct.pack("<8s9Q24x", b"PERFILE2", header_size, len(attr), header_size,
                               len(attr), header_size + len(attr), data_size, 0, 0,
                               sum(1 << feature for feature in features)) + attr)
        file.writelines(data)
        for content in features.values():
            file.write(struct.pack("<QQ", position, len(content)))
            position += len(content)
        file.writelines(features.values())
