"""Runs a cmocka program once, and reports each of its cases as a test."""
import os
import re
import subprocess
import tempfile

import pytest

from support import product

CASE = re.compile(r"\bcmocka_unit_test\w*\(\s*(\w+)")
OUTCOME = re.compile(r"^\[ +(OK|FAILED|SKIPPED) +\] (\w+)$", re.MULTILINE)


class CmockaFile(pytest.File):
    result = None

    def collect(self):
        source = self.path.read_text()
        for name in dict.fromkeys(CASE.findall(source)):
            case = CmockaCase.from_parent(self, name=name)
            if re.search(r"pthread|parallel|ThreadSanitizer", source):
                case.add_marker("threads")
            yield case

    def run_once(self):
        if self.result is None:
            build = product.ROOT / self.config.getoption("--build")
            parts = self.path.relative_to(product.ROOT / "tests").with_suffix("").parts
            target = "tests/" + "-".join(parts)
            built = product.run("ninja", "-C", build, target, status=None, timeout=900)
            if built.returncode != 0:
                self.result = built
                return built
            with tempfile.TemporaryDirectory() as folder:
                environment = {**os.environ, **product.SANITIZER_OPTIONS,
                               "PMUSCOPE_CORPUS": str(product.CORPUS),
                               "PMUSCOPE_STORE": folder + "/store"}
                self.result = subprocess.run(
                    [build / target], cwd=folder, env=environment, timeout=300,
                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                    encoding="utf-8", errors="backslashreplace")
        return self.result


class CmockaCase(pytest.Item):
    def runtest(self):
        result = self.parent.run_once()
        outcomes = {name: outcome for outcome, name in OUTCOME.findall(result.stdout)}
        said = re.search(rf"\[ RUN +\] {self.name}\n(.*?)(^\[ +\w+ +\] {self.name}$|\Z)",
                         result.stdout, re.DOTALL | re.MULTILINE)
        if outcomes.get(self.name) == "SKIPPED":
            pytest.skip(said[1].strip().split("\n")[-1])
        if outcomes.get(self.name) == "FAILED":
            pytest.fail(said[1], pytrace=False)
        # A leak shows only in the exit status, after every case has passed.
        unexplained = result.returncode != 0 and "FAILED" not in outcomes.values()
        if self.name not in outcomes or unexplained:
            pytest.fail(f"exit status {result.returncode}\n{result.stdout[-6000:]}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name
