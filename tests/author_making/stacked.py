"""Uses the parts of the helper that the template does not: settings, items and earlier effects."""

from dataclasses import replace

from countersign import Call, Effect, Object, Tool, export


def tools(settings: Object) -> list[Tool]:
    settings.optional("reason", str)
    return []


def categorize(call: Call, earlier: list[Effect]) -> list[Effect]:
    print("This goes nowhere.")
    if call.tool == "poke":
        raise LookupError("a bug")
    reason = call.settings.required("reason", str)
    marked = [replace(effect, each_time=reason) for effect in earlier]
    return [*marked, Effect("share", item=["log", call.tool], subtree=True), Effect("read")]


Categorizer = export(tools, categorize)
