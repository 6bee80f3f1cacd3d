#!/usr/bin/env python3
"""Makes an installation with a released binary, and packs it for tests/upgrade.rs.

    tests/frozen/make-installation.py BINARY TICKETS_WASM tests/frozen/installation-VERSION.tar.xz

TICKETS_WASM is that release's tests/components/tickets.wasm. An archive is made once for a release
and never again, because its purpose is to show what that release left on disk.
"""

import http.server
import json
import os
import pathlib
import pty
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading

PASSPHRASE = "correct horse battery"
YEAR_2200_MS = 7_258_118_400_000

# The root is `/` so that the signed settings and the grant apply to a test's folder on any machine.
CONFIG = """version = 1
presentation-ttl = "10m"

[servers.files]
provider = "files"
roots = ["/"]

[servers.tracker]
command = ["tracker-mcp", "--token", "frozen-argument-secret"]
env = {{ TRACKER_KEY = "frozen-env-secret" }}

[servers.desk]
provider = "tickets"
settings.tickets.origin = "http://127.0.0.1:{port}"
"""

# The second rule has a path that can never match and an annotation that means nothing.
POLICY = """@id("no-vault")
forbid (principal, action, resource) when { resource.path like "*/vault/*" };

@owner("ops")
forbid (principal, action, resource in Path::"/srv/app/private/**");
"""


class Desk(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = b'{"email": "ana@example.com"}'
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def at_terminal(*arguments):
    """Runs a command on a terminal, answers its prompts, and returns what it showed."""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(binary, [binary, *arguments], environment)
    shown = ""
    while True:
        try:
            chunk = os.read(terminal, 65536).decode(errors="replace")
        except OSError:
            break
        if not chunk:
            break
        shown += chunk
        prompt = shown.rsplit("\n", 1)[-1]
        if prompt.endswith(": ") and re.search("passphrase|token", prompt, re.I):
            answer = PASSPHRASE if "passphrase" in prompt else "frozen-account-token"
            os.write(terminal, f"{answer}\r".encode())
            shown += "\n"
    assert os.waitpid(pid, 0)[1] == 0, shown
    return shown


def request(method, params):
    hub.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}) + "\n")
    hub.stdin.flush()
    while "id" not in (reply := json.loads(hub.stdout.readline())):
        pass
    return reply["result"]


def call(tool, **arguments):
    return request("tools/call", {"name": tool, "arguments": arguments})


def find_id(prefix, text):
    return re.search(prefix + "_[0-9a-f]+", str(text)).group()


binary, tickets, archive = (os.path.abspath(path) for path in sys.argv[1:])
with tempfile.TemporaryDirectory(prefix="frozen-") as folder:
    top = pathlib.Path(folder)
    state, notes = top / "state", top / "notes.txt"
    environment = {"HOME": folder, "COUNTERSIGN_HOME": str(state), "TERM": "xterm"}
    os.chdir(top)
    desk = http.server.HTTPServer(("127.0.0.1", 0), Desk)
    threading.Thread(target=desk.serve_forever, daemon=True).start()
    (state / "policies").mkdir(parents=True)
    (state / "plugins").mkdir()
    shutil.copy(tickets, state / "plugins/tickets.wasm")
    (state / "config.toml").write_text(CONFIG.format(port=desk.server_port))
    (state / "policies/mine.cedar").write_text(POLICY)
    notes.write_text("first words")
    at_terminal("init")
    at_terminal("account", "add", "desk")

    # With the host's clock far ahead, the grant below does not expire as the calendar moves on.
    database = sqlite3.connect(state / "countersign.db", isolation_level=None)
    database.execute("UPDATE installation SET clock_ms = ?", [YEAR_2200_MS])
    database.close()

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    hub = subprocess.Popen([binary, "mcp", "--hold", "0"], env=environment, **pipes)
    client = {"name": "frozen", "version": "1"}
    request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    approval = find_id("ap", call("files__write", path=str(notes), content="second words"))
    at_terminal("approve", approval, "--scope", "once")
    assert not call("countersign_resume", approval_id=approval).get("isError")
    assert call("files__read", path=str(top / "vault/key"))["isError"]

    reads = [{"source": "files", "tool": "read", "arguments": {"path": str(notes)}}]
    draft = call("countersign_readset_suggest", reads=reads)["structuredContent"]["draft"]
    at_terminal("readset", "approve", find_id("rs", at_terminal("readset", "prepare", draft)))
    at_terminal("turn", "start")
    handle = call("countersign_readset_list")["structuredContent"]["handles"][0]
    assert not call("countersign_readset_read", handle=handle).get("isError")

    at_terminal("grant", "/", "--server", "files", "--for", "168h")
    assert not call("files__read", path=str(notes)).get("isError")
    hub.stdin.close()
    hub.wait()

    at_terminal("audit", "export", "audit.jsonl")
    at_terminal("backup", "backup")
    shutil.rmtree(state / "cache")
    pack = ["tar", "--owner=0", "--group=0", "--numeric-owner", "-cJf", archive]
    subprocess.run([*pack, "state", "backup", "audit.jsonl"], check=True, env={**os.environ, "XZ_OPT": "-9e"})
