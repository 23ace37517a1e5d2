"""Prometheus's own checker of the text format."""
import shutil
import tempfile

import pytest

from support import product

UNPACKED = product.ROOT / "build/promtool"


def find_promtool():
    """Installing Debian's package would start a server, so the one program is taken out of it."""
    if shutil.which("promtool"):
        return "promtool"
    if not UNPACKED.exists():
        with tempfile.TemporaryDirectory() as folder:
            fetch = product.run(product.need_program("apt-get"), "download", "prometheus",
                                cwd=folder, status=None)
            if fetch.returncode != 0:
                pytest.skip(f"promtool cannot be fetched: {fetch.stderr.strip()}")
            product.run("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar x ./usr/bin/promtool",
                        cwd=folder)
            shutil.move(f"{folder}/usr/bin/promtool", UNPACKED)
    return UNPACKED


def check_metrics(page, status=0):
    product.run(find_promtool(), "check", "metrics", input=page, status=status)
