#!/usr/bin/env python3
"""Shows that each security check can fail.

Takes every check in checks/*.toml out of a copy of the source, one at a time, and requires its
named test to go red. The checkout and its binaries are never touched.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
import zlib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
SCRATCH = TARGET / "falsify"
TREE = SCRATCH / "tree"


class Broken(Exception):
    """The battery shows nothing about this check."""


@dataclass(frozen=True)
class Check:
    name: str
    file: str
    find: str
    put: str
    test: str

    @property
    def is_core(self) -> bool:
        """Whether both the check and its test are in the pure core."""
        module, _, name = self.test.rpartition("::")
        tests = REPOSITORY / "host/consent/tests/core" / f"{module}.rs"
        has_test = tests.exists() and f"fn {name}(" in tests.read_text()
        return self.file.startswith("host/consent/") and has_test

    def sabotaged(self, source: str) -> str:
        """Matches token by token, so that reformatting does not break an entry."""
        pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", self.find)))
        changed, count = re.subn(pattern, lambda _: self.put, source)
        if count != 1 or changed == source:
            raise Broken(f"the sabotage does not apply: {count} matches in {self.file}")
        return changed


def read_checks() -> list[Check]:
    return [
        Check(name=name, file=file, **entry)
        for path in sorted((HERE / "checks").glob("*.toml"))
        for file, entries in tomllib.loads(path.read_text()).items()
        for name, entry in entries.items()
    ]


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=REPOSITORY, text=True)


def copy_tree() -> None:
    shutil.rmtree(TREE, ignore_errors=True)
    for name in git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if name and os.path.lexists(REPOSITORY / name):
            (TREE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, TREE / name, follow_symlinks=False)
    # Dependencies that are built already need not be built again.
    if (TARGET / "debug").exists() and not (SCRATCH / "debug").exists():
        shutil.copytree(TARGET / "debug", SCRATCH / "debug", symlinks=True)


def cargo(*arguments: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "CARGO_TARGET_DIR": str(SCRATCH), "RUST_BACKTRACE": "0"}
    command = ["cargo", *arguments]
    return subprocess.run(
        command, cwd=TREE, env=environment, text=True, capture_output=True, check=False
    )


def run_tests(is_core: bool, tests: set[str]) -> tuple[int, int]:
    """Builds, and returns how many of these tests passed and failed."""
    core = ["--package", "countersign-consent", "--test", "core"]
    targets = core if is_core else ["--workspace", "--test", "e2e", "--example", "fixture-server"]
    built = cargo("build", "--locked", *targets)
    if built.returncode != 0:
        raise Broken(f"it does not compile:\n{built.stderr[-3000:]}")
    output = cargo("test", "--locked", *(core if is_core else targets[:3]), "--", "--exact", *tests)
    counts = re.search(r"test result: \w+\. (\d+) passed; (\d+) failed", output.stdout)
    if counts is None:
        raise Broken(f"the tests did not run:\n{output.stderr[-3000:]}")
    return int(counts[1]), int(counts[2])


def falsify(check: Check) -> None:
    path = TREE / check.file
    source = path.read_text()
    try:
        path.write_text(check.sabotaged(source))
        if run_tests(check.is_core, {check.test}) != (0, 1):
            raise Broken(f"{check.test} does not notice")
    finally:
        path.write_text(source)


def run(checks: list[Check], deadline: float) -> tuple[int, int]:
    """Returns how many checks were shown to fail, and how many were not."""
    if not checks or time.monotonic() > deadline:
        return 0, 0
    tests = {check.test for check in checks}
    if run_tests(checks[0].is_core, tests) != (len(tests), 0):
        raise Broken("before any sabotage, a named test is missing or red")
    shown = broken = 0
    for check in checks:
        if time.monotonic() > deadline:
            break
        try:
            falsify(check)
            shown += 1
            print(f"red     {check.name}: {check.test}", flush=True)
        except Broken as error:
            broken += 1
            print(f"BROKEN  {check.name}: {error}", flush=True)
    return shown, broken


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the checks whose name or file holds this")
    parser.add_argument(
        "--minutes",
        type=float,
        default=float("inf"),
        help="start no check outside the pure core after this long",
    )
    parser.add_argument("--part", choices=["core", "host"], help="only the pure core, or the rest")
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    checks = read_checks()
    for check in checks:
        check.sabotaged((REPOSITORY / check.file).read_text())
    checks = [c for c in checks if any(w in c.name + c.file for w in options.only or [""])]
    if options.part:
        checks = [check for check in checks if check.is_core == (options.part == "core")]
    if not checks:
        raise Broken("no check matches")

    # Each commit starts at another place, so that runs cut short cover all of it in time.
    rest = [check for check in checks if not check.is_core]
    start = zlib.crc32(git("rev-parse", "HEAD").encode()) % max(len(rest), 1)
    copy_tree()
    core = run([check for check in checks if check.is_core], float("inf"))
    host = run(rest[start:] + rest[:start], deadline)
    shown, broken = core[0] + host[0], core[1] + host[1]
    print(f"falsifier: {shown} passed, {broken} failed, {len(checks) - shown - broken} skipped")
    return 1 if broken else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Broken as error:
        sys.exit(f"falsifier: {error}")
