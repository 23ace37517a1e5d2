"""GPU readings as a recording stores them; src/gpu/timeline.h has the layout."""
import struct

ACTUAL, REQUESTED, IDLE, THROTTLED, LOAD, POWER = 0, 4, 6, 7, 9, 17
EVENT_TYPE, EXTENSION_GPU, SYSFS = 65, 6, 2


def extension_record(kind, version, payload):
    body = b"PMUSCOPE" + struct.pack("<HHI", kind, version, len(payload)) + payload
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", EVENT_TYPE, 0, 8 + len(body)) + body


def gpu_record(part, metric, spans, reasons="", at_least=False, address="0000:03:00.0", version=1):
    """`spans` are (start, end, value). `part` is a GT, an engine, or "" for the device."""
    kind = 1 if part.startswith("gt") else 2 if part else 0
    payload = "\0".join([address, "xe", part, reasons, ""]).encode()
    payload += struct.pack("<4BII", kind, metric, SYSFS, at_least, 0, len(spans))
    payload += b"".join(struct.pack("<QQd", *span) for span in spans)
    return extension_record(EXTENSION_GPU, version, payload)
