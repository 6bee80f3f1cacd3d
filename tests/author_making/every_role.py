"""Plays every role and gives every `extra` entry. every_role.js does the same in JavaScript.

With the setting `reason`, it is the categorizer of stacked.py, which spares compiling that apart.
"""

from dataclasses import replace

import countersign
import stacked
from countersign import (
    NOT_KNOWN,
    Argument,
    Base64,
    Branches,
    Call,
    Change,
    Declaration,
    DeletePath,
    Effect,
    Failed,
    File,
    Item,
    MovePath,
    Narrowing,
    OAuth,
    Object,
    Operand,
    Outline,
    Plan,
    Preparation,
    RemoteChange,
    Request,
    Resource,
    Route,
    Source,
    Step,
    Token,
    Tool,
    ToolResult,
    WriteFile,
    files,
    http,
    paths,
)

API = "https://api.example/v1"
NAMES = [
    *["grep", "list", "glob", "unlink", "swap", "visit", "run", "commit", "show_revision"],
    *["pull_diff", "about", "send", "mistake"],
    *["cat", "dir", "search", "save", "rename", "remove", "upload", "publish"],
]
ARGUMENTS = ["path", "paths", "to", "text", "how", "exclude", "id", "account"]


def tools(settings: Object) -> list[Tool]:
    if "reason" in settings.values:
        return stacked.tools(settings)
    anything = Tool(
        "",
        ARGUMENTS,
        ["read", "create", "update", "delete", "share", "connect", "execute"],
        facts=["to", "branch"],
    )
    pinned = Tool("echo", [], ["read"], definition="sha256:" + "0" * 64)
    return [pinned, *(replace(anything, name=name) for name in NAMES)]


def categorize(call: Call, earlier: list[Effect]) -> list[Effect]:
    if "reason" in call.settings.values:
        return stacked.categorize(call, earlier)
    if earlier:
        seen = [
            f"{e.category} {e.site[0] if e.site else ' '.join(e.program or [])}" for e in earlier
        ]
        facts = [value for effect in earlier for value in effect.facts.values()]
        return [Effect("read", item=["saw", *(text.strip() for text in seen), *facts])]
    path = call.arguments.optional("path", str) or "."
    to = call.arguments.optional("to", str)
    match call.tool:
        case "grep":
            return [Effect("read", path=path, subtree=True, argument="/path")]
        case "list":
            return [Effect("read", path=path, subtree=True, shows_names=True)]
        case "glob":
            folder = call.absolute(path)
            found = [paths.join(folder, name) for name in paths.list_names(folder) or []]
            return [Effect("read", path=file) for file in found if call.kind(file) == "file"]
        case "unlink":
            links = call.arguments.list_of("paths", str)
            return [Effect("delete", path=link, no_follow=True) for link in links]
        case "swap":
            return [Effect("delete", path=path, not_moved=True), Effect("create", path=to)]
        case "visit":
            return [Effect("connect", site=("docs.rs", 443))]
        case "run":
            # The host finds a path in the arguments by itself, so this one is not among them.
            mentions = [call.absolute("private/key.txt")] if "how" in call.arguments.values else []
            return [Effect("execute", program=["cargo", "test"], mentions=mentions)]
        case "commit":
            branches = Branches(call.roots[0], "current")
            commands = [["git", call.arguments.optional("how", str) or "commit"]]
            return [Effect("update", path=path, git="store", branches=branches, commands=commands)]
        case "show_revision":
            revision = call.arguments.required("text", str)
            return [Effect("read", path=path, subtree=True, git=("show", revision))]
        case "pull_diff":
            return [Effect("read", item=["pulls", "7"], subtree=True, shows_files=True)]
        case "about":
            real = paths.look_up(call.absolute(path), unicode_equivalent=True)
            inside = real is not None and paths.is_within(real.real, f"{call.roots[0]}/caf\u00e9")
            where = "inside" if inside else "outside"
            colour = [name for name in call.variables if name == "COLOUR"]
            return [Effect("read", item=[*call.command, *colour, where])]
        case "send":
            return [Effect("share", item=["mail"], facts={"to": to or NOT_KNOWN})]
        case "mistake":
            return [Effect("connect")]
        case "cat" | "dir":
            return [Effect("read", path=path)]
        case "search":
            return [Effect("read", item=["tickets"])]
        case "save":
            return [Effect("create", path=path)]
        case "rename":
            return [Effect("delete", path=path), Effect("create", path=to)]
        case "remove":
            return [Effect("delete", path=path)]
        case "upload":
            return [Effect("read", path=path), Effect("create", item=["uploads"])]
        case "publish":
            return [Effect("read", item=["docs"]), Effect("update", item=["docs"], subtree=True)]
    return [Effect("read")]


def categorize_request(call: Call) -> list[Effect]:
    uri = call.arguments.required("uri", str)
    return [Effect("read", item=["requests"], each_time=f"{call.tool} of {uri}")]


def resolve(call: Call, operand: Operand) -> Resource:
    return call.resolve(operand, call.arguments.optional("account", str))


def preview(call: Call) -> Outline:
    if call.tool == "save":
        change = Change(call.arguments.required("path", str), new="/text")
        return Outline("Save a text", fields={"Mood": "café"}, changes=[change])
    return Outline(code="/text" if "text" in call.arguments.values and call.tool == "run" else None)


def narrow(call: Call, restricted: list[str]) -> Narrowing:
    match call.arguments.optional("how", str):
        case "exclude" if "exclude" not in call.arguments.values:
            return Narrowing.with_argument(call, "exclude", restricted)
        case "exclude":
            return Narrowing("unaffected")
        case "filter":
            return Narrowing("filter")
    return Narrowing("impossible", advice="search one folder at a time")


def leave_out(_call: Call, restricted: list[str], text: str) -> str:
    lines = text.split("\n")
    return "\n".join(line for line in lines if not any(path in line for path in restricted))


def observe(call: Call) -> Source:
    return Source("me@example.com", f"revision of {call.tool}")


def read(call: Call) -> ToolResult | str:
    if call.tool == "search":
        search = {"id": call.arguments.values.get("id"), "words": "café"}
        headers = {"accept-language": "fr"}
        request = Request("POST", f"{API}/search", query={"key": "A"}, headers=headers, json=search)
        response = http.send(request)
        if not response.ok:
            return response.result()
        found = response.json()
        summary = f"{found['id']} {found['title']} {response.header('X-Total')}"
        return ToolResult(ToolResult.text(summary).content, structured=found)
    path = call.absolute(call.arguments.required("path", str))
    if call.tool == "dir":
        return ", ".join(f"{e.name} {e.kind} {e.size}" for e in files.list_folder(path))
    try:
        whole = files.read(path)
    except Failed:
        return ToolResult.error("no such file")
    return f"{len(whole)} bytes, from {files.read(path, 1, 4).decode(errors='replace')}"


def label(_call: Call, target: Resource) -> str | None:
    return f"{target.segments[0]} of {target.account}" if isinstance(target, Item) else None


def prepare(call: Call) -> Preparation:
    if call.tool != "publish":
        return Preparation(None)
    current = http.get(f"{API}/{http.segments('docs/a b(1).md')}").json()
    before = http.decode_base64(current["content"])
    changes = [
        RemoteChange(["docs", "a"], before=before, after=Argument("/text")),
        RemoteChange(["docs", "b"], before=None, after="made\n"),
        RemoteChange(["docs", "c"], before="gone\n", after=None),
    ]
    return Preparation({"sha": current["sha"]}, changes=changes)


def plan(call: Call) -> Plan:
    path = call.arguments.required("path", str)
    match call.tool:
        case "save":
            return WriteFile(path, ["é ", Argument("/text"), b"\n"])
        case "rename":
            return MovePath(path, call.arguments.required("to", str))
        case "remove":
            return DeletePath(path)
    return Request("PATCH", f"{API}/uploads", body=["file: ", File(call.absolute(path))])


def plan_sequence(call: Call) -> list[Step]:
    if call.tool != "publish":
        return []
    body = {"files": [{"content": Base64(Argument("/text"))}, None], "sha": call.prepared["sha"]}
    return [
        Step("write", Request("PUT", f"{API}/docs", json=body)),
        Step("announce", Request("POST", f"{API}/news", json={"done": call.steps_done})),
    ]


def declare(settings: Object) -> Declaration:
    offered = [{"name": n, "description": n, "inputSchema": {"type": "object"}} for n in NAMES]
    route = Route("https://api.example", "/v1", read_posts=["/v1/search"], parameters=["key"])
    if settings.optional("token", bool):
        return Declaration("1", offered, routes=[route], sign_in=Token("X-Token", ""))
    if settings.optional("local", bool):
        return Declaration("1", offered)
    route = replace(route, encoded_slashes=True, forms=True, resumable_uploads=True, scopes=["all"])
    sign_in = OAuth(
        authorization_url="https://id.example/ask",
        token_url="https://id.example/token",
        scopes=["all"],
        parameters={"prompt": "consent"},
    )
    return Declaration("1", offered, routes=[route], sign_in=sign_in)


Categorizer = countersign.export(tools, categorize)
RequestCategorizer = countersign.export_request_categorizer(categorize_request)
Resolver = countersign.export_resolver(resolve, preview)
Narrower = countersign.export_narrower(narrow, leave_out)
Reader = countersign.export_reader(observe, read, label)
Preparer = countersign.export_preparer(prepare)
Planner = countersign.export_planner(plan)
SequencePlanner = countersign.export_sequence_planner(plan_sequence)
Provider = countersign.export_provider(declare)
