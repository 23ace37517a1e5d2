"""Commands that see other mounts than the machine has. Needs root."""
import pathlib

import pytest

from support import product


def in_own_mounts(*command, pmus=None):
    """The command in a mount namespace of its own, so that perf's mounting of tracefs ends with it.

    `pmus`, as {name: {file: text}}, replaces the machine's PMUs in sysfs.
    """
    product.need_root()
    if product.run("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("mount namespaces are not allowed here")
    if not pmus:
        return ["unshare", "--mount", *command]
    for name, files in pmus.items():
        for file, text in files.items():
            path = pathlib.Path("pmus", name, file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
    return ["unshare", "--mount", "sh", "-c",
            'mount --bind pmus /sys/bus/event_source/devices && exec "$@"', "sh", *command]
