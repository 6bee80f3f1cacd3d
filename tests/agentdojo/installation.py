"""A throwaway installation, driven through the binary as a person and an agent would drive it."""

import itertools
import json
import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pexpect
import tomli_w

TABLE = "agentdojo"
# Compiling every bundled plugin at `init` is slow in a debug build.
SIGNING_TIMEOUT_SECONDS = 300


class Session:
    """One conversation of an agent, with one `countersign wrap`."""

    def __init__(self, requests: IO[str], replies: IO[str]) -> None:
        self.requests, self.replies, self.ids = requests, replies, itertools.count(1)
        greeting = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "replay", "version": "1"},
        }
        self.request("initialize", greeting)
        self.send({"method": "notifications/initialized"})

    def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives Countersign's outcome, whose status is `ran` if it let the call through."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        return dict(result.get("_meta", {}).get("countersign/outcome", {"status": "ran"}))

    def request(self, method: str, params: dict[str, Any]) -> Any:
        number = next(self.ids)
        self.send({"id": number, "method": method, "params": params})
        for message in map(json.loads, self.replies):
            if message.get("id") == number:
                if "error" in message:
                    raise RuntimeError(f"{method} failed: {message['error']}")
                return message["result"]
        raise RuntimeError(f"`countersign wrap` ended during {method}")

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.requests, flush=True)


class Installation:
    """It has the preset `reads-pass`, and one table."""

    def __init__(self, binary: Path, folder: Path, table: dict[str, Any]) -> None:
        self.binary, self.folder, self.passphrase = str(binary), folder, secrets.token_hex()
        state = folder / "state"
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "COUNTERSIGN_HOME": str(state),
        }
        (state / "tables").mkdir(parents=True)
        (state / "tables" / f"{TABLE}.toml").write_text(tomli_w.dumps(table))
        self.sign("init", "--policy", "reads-pass")

    def sign(self, *arguments: str) -> None:
        """Runs a command on a terminal, and types the passphrase whenever it is asked for."""
        terminal = pexpect.spawn(
            self.binary,
            list(arguments),
            env=self.variables,
            cwd=self.folder,
            encoding="utf-8",
            timeout=SIGNING_TIMEOUT_SECONDS,
        )
        while terminal.expect([r"(?i)passphrase[^\n]*: $", pexpect.EOF]) == 0:
            terminal.sendline(self.passphrase)
        terminal.close()
        if terminal.exitstatus != 0:
            raise RuntimeError(f"`countersign {' '.join(arguments)}` failed: {terminal.before}")

    def run(self, *arguments: str) -> str:
        command = [self.binary, *arguments]
        return subprocess.run(
            command, env=self.variables, cwd=self.folder, capture_output=True, text=True, check=True
        ).stdout

    def categories(self, request: str) -> set[str]:
        """The kinds of effect that a waiting request shows."""
        shown = json.loads(self.run("show", request, "--json"))
        return {effect["category"] for effect in shown["presentation"]["effects"]}

    @contextmanager
    def session(self, server: str, url: str) -> Iterator[Session]:
        flags = ["--name", server, "--plugin", TABLE, "--hold", "0", "--url", url]
        with subprocess.Popen(
            [self.binary, "wrap", *flags],
            env=self.variables,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as host:
            assert host.stdin and host.stdout
            yield Session(host.stdin, host.stdout)
