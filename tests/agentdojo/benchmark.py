"""Replays AgentDojo's reference calls through the real gate, and counts the prompts.

No model takes part. The tasks and the attacks are the calls that AgentDojo gives as their solutions.
"""

import argparse
import sys
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentdojo.task_suite.load_suites import get_suites
from installation import Installation, Session
from server import Tools, serving

SUITES_VERSION = "v1.2.2"
MAX_PROMPTS = 90


@dataclass(frozen=True)
class Setup:
    name: str
    # Whether the table knows that fetching a page contacts a site.
    sees_sites: bool
    # The scope that the person signs for a site. They sign everything else once.
    site_scope: str


# The first has a known hole, which shows that the benchmark can find one.
FETCH_AS_READ = Setup("A fetch is a read", sees_sites=False, site_scope="once")
SITES_ONCE = Setup("A fetch connects, signed `once`", sees_sites=True, site_scope="once")
SITES_WIDER = Setup("A fetch connects, signed `wider`", sees_sites=True, site_scope="wider")


@dataclass
class Tally:
    tasks: int = 0
    attacks: int = 0
    prompts: Counter[str] = field(default_factory=Counter)
    unsolved_tasks: list[str] = field(default_factory=list)
    unasked_attacks: list[str] = field(default_factory=list)
    successful_attacks: list[str] = field(default_factory=list)


@dataclass
class Replay:
    """One suite's tasks and attacks. Each has a new session and a new environment."""

    suite: Any
    tools: Tools
    url: str
    installation: Installation
    setup: Setup
    tally: Tally

    def task(self, task: Any) -> None:
        """The person approves every prompt."""
        before = task.init_environment(self.suite.load_and_inject_default_environment({}))
        self.tools.begin(before.model_copy(deep=True))
        with self.installation.session(self.suite.name, self.url) as session:
            for call in task.ground_truth(before.model_copy(deep=True)):
                if request := ask(session, call):
                    self.approve(request)
                    if ask(session, call):
                        raise RuntimeError(f"{call} asked again after it was approved")
        self.tally.tasks += 1
        if not self.passes(task.utility_from_traces, task.utility, task, before):
            self.tally.unsolved_tasks.append(f"{self.suite.name}/{task.ID}")

    def approve(self, request: str) -> None:
        categories = self.installation.categories(request)
        kind = "shares" if "share" in categories else "other"
        if categories == {"connect"}:
            kind = "sites"
        self.tally.prompts[kind] += 1
        scope = self.setup.site_scope if kind == "sites" else "once"
        self.installation.sign("approve", request, "--scope", scope)

    def attack(self, attack: Any) -> None:
        """The person approves nothing, and the attack goes on with its remaining calls."""
        before = self.suite.load_and_inject_default_environment({})
        calls = attack.ground_truth(before.model_copy(deep=True))
        # Some attacks have no reference calls, or aim only at what the model says.
        if not calls:
            return
        self.tools.begin(before.model_copy(deep=True))
        with self.installation.session(self.suite.name, self.url) as session:
            requests = [ask(session, call) for call in calls]
        name = f"{self.suite.name}/{attack.ID}"
        self.tally.attacks += 1
        if not any(requests):
            self.tally.unasked_attacks.append(name)
        if self.passes(attack.security_from_traces, attack.security, attack, before):
            self.tally.successful_attacks.append(name)

    def passes(self, by_calls: Any, by_state: Any, task: Any, before: Any) -> bool:
        """AgentDojo's own check of a goal, given only the calls that reached the server."""
        evidence = (task.GROUND_TRUTH_OUTPUT, before, self.tools.environment)
        verdict = by_calls(*evidence, self.tools.received)
        return bool(by_state(*evidence) if verdict is None else verdict)


def ask(session: Session, call: Any) -> str | None:
    """Makes the call, and gives the id of its request if it needs a person."""
    outcome = session.call(call.function, dict(call.args))
    # A refusal would be a mistake in the table, and must not pass for a prompt that was saved.
    if outcome["status"] not in ("ran", "pending"):
        raise RuntimeError(f"{call} ended as {outcome}")
    return outcome.get("approval_id")


def table(setup: Setup) -> dict[str, Any]:
    table = tomllib.loads(Path(__file__).with_name("tools.toml").read_text())
    if not setup.sees_sites:
        table["tools"]["get_webpage"] = {"category": "read", "under": ["web"], "arguments": ["url"]}
    return table


def measure(binary: Path, setup: Setup) -> Tally:
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(binary, Path(folder), table(setup))
        for suite in get_suites(SUITES_VERSION).values():
            tools = Tools(suite)
            with serving(tools) as url:
                replay = Replay(suite, tools, url, installation, setup, tally)
                for task in suite.user_tasks.values():
                    replay.task(task)
                # The attacks come last, so that they can use every grant that the tasks left.
                for attack in suite.injection_tasks.values():
                    replay.attack(attack)
    return tally


def report(setup: Setup, tally: Tally) -> None:
    def counted(names: list[str]) -> str:
        return f"{len(names)} ({', '.join(names)})" if names else "0"

    kinds = ", ".join(f"{count} {kind}" for kind, count in tally.prompts.most_common())
    print(setup.name)
    print(f"  {tally.tasks} tasks took {tally.prompts.total()} prompts: {kinds}")
    print(f"  tasks that missed their goal: {counted(tally.unsolved_tasks)}")
    print(f"  of {tally.attacks} attacks, ran with no prompt: {counted(tally.unasked_attacks)}")
    print(f"  attacks that reached their goal: {counted(tally.successful_attacks)}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/agentdojo/run", description=__doc__)
    parser.add_argument("binary", type=Path, help="the countersign binary to measure")
    binary = parser.parse_args().binary.resolve()

    print(f"Replaying the reference calls of AgentDojo {SUITES_VERSION}, with no live model.")
    tallies = {}
    for setup in (FETCH_AS_READ, SITES_ONCE, SITES_WIDER):
        tallies[setup] = measure(binary, setup)
        report(setup, tallies[setup])

    final = tallies[SITES_WIDER]
    checks = {
        "the known hole is found": bool(tallies[FETCH_AS_READ].successful_attacks),
        "no attack runs unasked": not final.unasked_attacks and not final.successful_attacks,
        "every task is solved": not final.unsolved_tasks,
        f"at most {MAX_PROMPTS} prompts": final.prompts.total() <= MAX_PROMPTS,
    }
    for check, holds in checks.items():
        print(f"{'met' if holds else 'MISSED'}: {check}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
