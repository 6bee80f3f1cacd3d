"""A categorizer for the reference filesystem server.

Unlike the bundled `fs`, it has a person sign each time that a file would be emptied.
"""

from countersign import Call, Category, Effect, Object, Tool, export


def tools(_settings: Object) -> list[Tool]:
    """A call with any other tool or argument is `unknown`, and asks each time."""
    return [
        Tool("read_text_file", ["path", "head", "tail"], ["read"]),
        Tool("write_file", ["path", "content"], ["create", "update"]),
        Tool("edit_file", ["path", "edits", "dryRun"], ["read", "update"]),
    ]


def categorize(call: Call, _earlier: list[Effect]) -> list[Effect]:
    def on_file(category: Category, each_time: str | None = None) -> Effect:
        # Knowing the argument, the host can send the server the very path that it judged.
        path = call.arguments.required("path", str)
        return Effect(category, path=path, argument="/path", each_time=each_time)

    match call.tool:
        case "read_text_file":
            return [on_file("read")]
        case "write_file" if empties_a_file(call):
            return [on_file("update", each_time="this would empty the file")]
        case "write_file":
            # The host makes this an update if the file exists.
            return [on_file("create")]
        case "edit_file":
            # The server replies with the lines around the change.
            return [on_file("read"), on_file("update")]
    return []


def empties_a_file(call: Call) -> bool:
    content = call.arguments.required("content", str)
    return content == "" and call.kind(call.arguments.required("path", str)) != "missing"


Categorizer = export(tools, categorize)
