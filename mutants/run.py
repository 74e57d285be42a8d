"""Runs a seeded sample of mutants of the judge against the tests that reach each. Results go to target/mutants."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from switches import Mutant, draw, plant, those_that_compile

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "target/mutants"
TREE = RESULTS / "tree"
# A mutant may have lost a guard, so it gets no network but loopback, and 4 GiB.
CONFINED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up; ulimit -d 4194304; exec "$@"', "-"]
# The tests of the judge itself run the modes of MCP and CGP servers.
RED_SUITES = ["client", "host", "jsonrpc", "vectors"]


@dataclass
class Test:
    name: str
    command: list[str]
    folder: Path
    seconds: float = 0
    reached: set[int] = field(default_factory=set)

    def passes(self, variables: dict[str, str], limit: float) -> bool:
        quiet, environment = subprocess.DEVNULL, {**os.environ, **variables}
        with subprocess.Popen(
            CONFINED + self.command, cwd=self.folder, env=environment, stdout=quiet, stderr=quiet, process_group=0
        ) as process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(limit) == 0
            os.killpg(process.pid, signal.SIGKILL)
        return False

    def learn(self) -> None:
        with tempfile.NamedTemporaryFile("r") as file:
            began = time.monotonic()
            if self.passes({"MUTANTS_REACHED": file.name}, 600):
                self.seconds, self.reached = time.monotonic() - began, set(map(int, file))
            else:
                print(f"left out, since it fails without a mutant: {self.name}", flush=True)

    def catches(self, mutant: Mutant) -> bool:
        """A failure counts only if it happens twice: a busy machine can cause one."""
        return not any(self.passes({"MUTANT": str(mutant.number)}, 5 + 3 * self.seconds) for _ in range(2))


def build() -> list[Test]:
    command = ["cargo", "build", "--quiet", "--workspace", "--all-targets", "--message-format=json"]
    tests = []
    for line in subprocess.check_output(command, cwd=TREE, text=True).splitlines():
        built = json.loads(line)
        if built.get("executable") and built["profile"]["test"]:
            program, folder = built["executable"], Path(built["manifest_path"]).parent
            for listed in subprocess.check_output([program, "--list", "--format=terse"], text=True).splitlines():
                name = listed.removesuffix(": test")
                tests.append(Test(f"{folder.name} {name}", [program, "--exact", name], folder))
    for suite in RED_SUITES:
        tests.append(Test(f"red {suite}", [str(RESULTS / "build/debug/inspect"), "red", "--protocol", suite], RESULTS))
    # They read the source, which the switches have changed.
    return [test for test in tests if "layout::" not in test.name]


def fate(mutant: Mutant) -> str:
    """Tries the tests that are named after its file first, and of those the quickest."""
    words = [*Path(mutant.file).with_suffix("").parts[2:]]
    reaching = [test for test in tests if mutant.number in test.reached]
    reaching.sort(key=lambda test: (test.seconds + 0.2) / 4 ** sum(word in test.name for word in words))
    began = time.monotonic()
    for tried, test in enumerate(reaching):
        if time.monotonic() - began > arguments.seconds:
            return f"survived {tried} of {len(reaching)} tests"
        if test.catches(mutant):
            return f"caught by {test.name}"
    return f"survived all {len(reaching)} tests"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", nargs="*", metavar="FILE", help="only these files of checks/src")
parser.add_argument("--count", type=int, default=300)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--seconds", type=float, default=30, help="no further test is begun for a mutant after this time")
parser.add_argument("--again", action="store_true", help="leave out those that the last run caught")
arguments = parser.parse_args()

os.environ.update(CARGO_PROFILE_DEV_OPT_LEVEL="1", CARGO_TARGET_DIR=str(RESULTS / "build"))
os.environ.update(INSTA_UPDATE="no", CARGO_PKG_NAME="inspect")
TREE.mkdir(parents=True, exist_ok=True)
copy = 'git ls-files -co --exclude-standard | tar -c --ignore-failed-read -T - | tar -x -C "$0"'
subprocess.run(["sh", "-c", copy, TREE], cwd=ROOT, check=True)
drawn, in_all = draw(ROOT, 2 * arguments.count, arguments.seed, arguments.files)
mutants = those_that_compile(ROOT, TREE, drawn)[: arguments.count]
print(f"{len(mutants)} of {in_all} mutants; {mutants[-1].number + 1} were drawn", flush=True)
plant(ROOT, TREE, mutants)
tests, saved = build(), RESULTS / "fates.json"
fates: dict[str, str] = json.loads(saved.read_text()) if arguments.again else {}
untried = [mutant for mutant in mutants if not fates.get(mutant.key, "").startswith("caught")]
with ThreadPoolExecutor(os.cpu_count()) as pool:
    list(pool.map(Test.learn, tests))
    for mutant, outcome in zip(untried, pool.map(fate, untried), strict=True):
        print(f"{mutant.name}: {outcome}", flush=True)
        fates[mutant.key] = outcome
        saved.write_text(json.dumps(fates, indent=1))
survivors = sum(fates[mutant.key].startswith("survived") for mutant in mutants)
print(f"{len(mutants) - survivors} caught, {survivors} survived")
sys.exit(survivors > 0)
