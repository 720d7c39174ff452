#!/usr/bin/env python3
"""Breaks one safeguard at a time in a scratch copy of the project, and requires a check to fail.

mutants.toml lists the changes. Each names its judge: the seeded schedules, the Relacy model
(handshakes) or the SPIN model (pool_model).
"""

import argparse
import fnmatch
import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    old: str
    new: str = ""
    within: str = ""  # the change is to the first match after this text
    judge: str = "schedules"
    scenario: str = "all"  # for a fault that few of the scenarios can meet
    redundant: str = ""  # why no check should fail

    def mutated_text(self) -> str:
        """Line breaks and indentation need not match, so reformatting spoils no mutant."""
        text = (PROJECT / self.file).read_text()
        start = text.find(self.within)
        pattern = re.compile(r"\s+".join(map(re.escape, self.old.split())))
        matches = list(pattern.finditer(text, start)) if start >= 0 else []
        if not matches or (len(matches) > 1 and not self.within):
            sys.exit(f"{self.name}: {len(matches)} places in {self.file} match, and not one")
        return text[:matches[0].start()] + self.new + text[matches[0].end():]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace", check=False)


def run_or_exit(*command: str | Path) -> str:
    result = run(*command)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}{command[0]} failed")
    return result.stdout


class Scratch:
    """A copy of the project and its build. Files are rewritten only if they differ."""

    def __init__(self, folder: Path, schedules: int) -> None:
        self.source = folder / "source"
        self.build = folder / "build"
        self.schedules = schedules
        files = run_or_exit("git", "-C", PROJECT, "ls-files", "-z").split("\0")[:-1]
        for stale in self.source.glob("**/*.c"):
            if str(stale.relative_to(self.source)) not in files:
                stale.unlink()
        for file in files:
            self.restore(file)
        run_or_exit("cmake", "-S", self.source, "-B", self.build, "-DCREW_BUILD_MODELS=ON",
                    "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O1")

    def restore(self, file: str) -> None:
        copy = self.source / file
        content = (PROJECT / file).read_bytes()
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)

    def find_fault(self, judge: str, scenario: str = "all") -> str | None:
        """Returns how the judge failed, or None if it passed."""
        run_or_exit("cmake", "--build", self.build, "-j", str(os.cpu_count()), "--target", judge)
        if judge == "schedules":
            result = run(self.build / "tests/schedules/schedules", scenario, "1",
                         str(self.schedules))
        else:
            result = run("ctest", "--test-dir", self.build, "-V", "-R", f"^models/{judge}$")
        if result.returncode == 0:
            return None
        verdict = re.search(r"To replay: .* (\w+ \d+)\n|: (.*):.*FAILED|(assertion violated)",
                            result.stdout)
        if not verdict:
            sys.exit(f"{result.stdout}{judge} gave no verdict")
        return f"{judge}: {verdict[verdict.lastindex or 0]}"

    def judge(self, mutant: Mutant) -> str | None:
        (self.source / mutant.file).write_text(mutant.mutated_text())
        try:
            return self.find_fault(mutant.judge, mutant.scenario)
        finally:
            self.restore(mutant.file)


def load_mutants(patterns: list[str]) -> list[Mutant]:
    with Path(__file__).with_name("mutants.toml").open("rb") as file:
        table = tomllib.load(file)
    mutants = [Mutant(name, path, **fields)
               for path, of_file in table.items() for name, fields in of_file.items()
               if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]
    if not mutants:
        sys.exit(f"no mutant is named like {' or '.join(patterns)}")
    for mutant in mutants:
        mutant.mutated_text()
    return mutants


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="names of mutants, as globs")
    parser.add_argument("--scratch", type=Path,
                        help="where to build; without it, only check that each mutant applies")
    parser.add_argument("--schedules", type=int, default=200_000, help="the most for one mutant")
    arguments = parser.parse_args()
    mutants = load_mutants(arguments.patterns)
    if not arguments.scratch:
        print(f"{len(mutants)} mutants apply")
        return 0

    scratch = Scratch(arguments.scratch.resolve(), arguments.schedules)
    for judge, scenario in sorted({(mutant.judge, mutant.scenario) for mutant in mutants}):
        if fault := scratch.find_fault(judge, scenario):
            sys.exit(f"fails with nothing changed: {fault}")
    tally: Counter[str] = Counter()
    for mutant in mutants:
        fault = scratch.judge(mutant)
        if mutant.redundant:
            result = "NOT REDUNDANT" if fault else "redundant"
        else:
            result = "caught" if fault else "SURVIVED"
        tally[result] += 1
        print(f"{mutant.name:40} {result}: {fault or mutant.redundant}", flush=True)
    print(", ".join(f"{count} {result}" for result, count in tally.items()))
    return 0 if tally.keys() <= {"caught", "redundant"} else 1


if __name__ == "__main__":
    sys.exit(main())
