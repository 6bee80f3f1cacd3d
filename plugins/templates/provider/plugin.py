"""A provider for a small wiki. README.md describes the service."""

import re

import countersign
from countersign import (
    Argument,
    Call,
    Category,
    Declaration,
    Effect,
    Invalid,
    Object,
    Operand,
    Outline,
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
    http,
)

# Each tool's description, required arguments, categories and facts. All take `account` too.
TOOLS: dict[str, tuple[str, list[str], list[Category], list[str]]] = {
    "read_page": ("Read a page.", ["page"], ["read"], []),
    "edit_page": ("Replace the text of a page.", ["page", "text"], ["read", "update"], []),
    "share_page": ("Let someone read a page, and tell them.", ["page", "to"], ["share"], ["to"]),
}


def origin(settings: Object) -> str:
    return settings.optional("origin", str) or "https://wiki.example"


def page(call: Call) -> list[str]:
    return ["pages", call.arguments.required("page", str)]


def url(call: Call, segments: list[str]) -> str:
    """`segment` keeps a name from the agent from reaching another path."""
    return f"{origin(call.settings)}/v1/{'/'.join(map(http.segment, segments))}"


def recipient(call: Call) -> str:
    """A rule on the end of an address is sound only if the fact is one bare address."""
    address = call.arguments.required("to", str)
    if not re.fullmatch(r"[A-Za-z0-9._+-]+@[A-Za-z0-9._+-]+", address):
        raise Invalid("`to` must be one bare address, such as ana@example.com")
    return address.lower()


def declare(settings: Object) -> Declaration:
    """What the agent is offered, and what the person is asked to trust."""
    offered = []
    for name, (description, required, _, _) in TOOLS.items():
        properties = {argument: {"type": "string"} for argument in [*required, "account"]}
        schema = {"type": "object", "properties": properties, "required": required}
        offered.append({"name": name, "description": description, "inputSchema": schema})
    return Declaration("1", offered, routes=[Route(origin(settings), "/v1")], sign_in=Token())


def tools(_settings: Object) -> list[Tool]:
    return [
        Tool(name, [*required, "account"], categories, facts=facts)
        for name, (_, required, categories, facts) in TOOLS.items()
    ]


def categorize(call: Call, _earlier: list[Effect]) -> list[Effect]:
    """Policy and grants go by these effects."""
    match call.tool:
        case "read_page":
            return [Effect("read", item=page(call))]
        case "edit_page":
            # The host runs `prepare` only for a write that also has a read effect.
            return [Effect("read", item=page(call)), Effect("update", item=page(call))]
        case "share_page":
            return [Effect("share", item=page(call), facts={"to": recipient(call)})]
    return []


def resolve(call: Call, operand: Operand) -> Resource:
    return call.resolve(operand, call.arguments.optional("account", str))


def preview(call: Call) -> Outline:
    return Outline(TOOLS[call.tool][0])


def observe(call: Call) -> Source:
    """Whose data a read would see."""
    return Source(http.get(url(call, ["me"])).json()["email"], "1")


def read(call: Call) -> ToolResult:
    return http.get(url(call, page(call))).result()


def prepare(call: Call) -> Preparation:
    """An edit must name the version that it replaces. The old text gives the person a diff."""
    current = http.get(url(call, page(call))).json()
    change = RemoteChange(page(call), before=current["text"], after=Argument("/text"))
    return Preparation({"version": current["version"]}, changes=[change])


def plan_sequence(call: Call) -> list[Step]:
    """This sends nothing. The host shows the requests, and sends them once they are allowed."""
    match call.tool:
        case "edit_page":
            text = call.arguments.required("text", str)
            edit = {"text": text, "version": call.prepared["version"]}
            return [Step("save the page", Request("PUT", url(call, page(call)), json=edit))]
        case "share_page":
            readers = url(call, [*page(call), "readers"])
            notice = {"page": call.arguments.required("page", str), "to": recipient(call)}
            return [
                Step("add the reader", Request("POST", readers, json={"email": recipient(call)})),
                Step("send the notice", Request("POST", url(call, ["notices"]), json=notice)),
            ]
    return []


# wit/roles.wit lists the same roles.
Provider = countersign.export_provider(declare)
Categorizer = countersign.export(tools, categorize)
Resolver = countersign.export_resolver(resolve, preview)
Reader = countersign.export_reader(observe, read)
Preparer = countersign.export_preparer(prepare)
SequencePlanner = countersign.export_sequence_planner(plan_sequence)
