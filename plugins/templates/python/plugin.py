"""A categorizer for the reference filesystem server.

Unlike the bundled `fs`, it counts an edit as a read too, and has a person sign each time
that a file would be emptied.
"""

from countersign import Call, Effect, Object, Tool, export


def tools(_settings: Object) -> list[Tool]:
    """A call with any other tool or argument is `unknown`, and asks each time."""
    return [
        Tool("read_text_file", ["path", "head", "tail"], ["read"]),
        Tool("write_file", ["path", "content"], ["create", "update"]),
        Tool("edit_file", ["path", "edits", "dryRun"], ["read", "update"]),
    ]


def categorize(call: Call, _earlier: list[Effect]) -> list[Effect]:
    def file() -> str:
        return call.arguments.required("path", str)

    match call.tool:
        case "read_text_file":
            return [Effect("read", path=file())]
        case "write_file" if empties_a_file(call):
            return [Effect("update", path=file(), each_time="this would empty the file")]
        case "write_file":
            # The host makes this an update if the file exists.
            return [Effect("create", path=file())]
        case "edit_file":
            # The server replies with the lines around the change.
            return [Effect("read", path=file()), Effect("update", path=file())]
    return []


def empties_a_file(call: Call) -> bool:
    content = call.arguments.required("content", str)
    return content == "" and call.kind(call.arguments.required("path", str)) != "missing"


Categorizer = export(tools, categorize)
