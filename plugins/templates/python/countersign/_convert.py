"""Between the SDK's types and the generated ones: `lift` reads the host's, `lower` makes them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, cast, get_args

from . import http
from ._host import (
    categorizer,
    narrower,
    planner,
    preparer,
    provider,
    resolver,
    sequence_planner,
    to_json,
    types,
)
from .answers import Narrowing, Outline, Preparation, RemoteChange, ToolResult
from .calls import Call, Object
from .content import Argument, Base64, File, Part, parts
from .declaration import Declaration, OAuth, Token
from .effects import Category, Effect, Tool
from .plans import DeletePath, MovePath, Plan, Step, WriteFile
from .resources import Item, Operand, Resource

Extra = list[tuple[str, str]]

# The WIT's enum is frozen, so these two travel as `extra` entries.
_ADDED_CATEGORIES = ("connect", "execute")


def _extra(entries: dict[str, object]) -> Extra:
    """Leaves out each entry that has its default."""
    unset: tuple[object, ...] = (None, False, [], {})
    return [(name, to_json(value)) for name, value in entries.items() if value not in unset]


def _entries(extra: Extra) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in extra}


def _strings(name: str, given: Sequence[str]) -> list[str]:
    """A string is a sequence of strings too, so the type checker lets one pass for a list."""
    if isinstance(given, str) or not all(isinstance(entry, str) for entry in given):
        raise TypeError(f"`{name}` must be a list of strings")
    return list(given)


def lift_object(text: str) -> Object:
    return Object(json.loads(text))


def lift_call(call: types.Call) -> Call:
    extra = _entries(call.extra)
    return Call(
        call.tool,
        lift_object(call.arguments),
        lift_object(call.settings),
        call.roots,
        call.home,
        call.working_directory,
        prepared=extra.get("prepared"),
        steps_done=extra.get("steps-done", []),
        command=extra.get("command", []),
        variables=extra.get("variables", []),
    )


def lift_operand(operand: types.Operand) -> Operand:
    return None if isinstance(operand, types.Operand_None_) else operand.value


def lift_resource(resource: types.Resource) -> Resource:
    if isinstance(resource, types.Resource_Item):
        return Item(resource.value.segments, resource.value.account)
    return resource.value if isinstance(resource, types.Resource_Path) else None


def lift_effect(effect: types.Effect) -> Effect:
    operand, extra = lift_operand(effect.operand), _entries(effect.extra)
    added = (category for category in _ADDED_CATEGORIES if category in extra)
    site = extra.get("connect")
    return Effect(
        cast(Category, next(added, effect.category.name.lower())),
        path=operand if isinstance(operand, str) else None,
        item=operand if isinstance(operand, list) else None,
        site=None if site is None else (site["host"], site["port"]),
        program=extra.get("execute"),
        subtree=effect.extent is types.Extent.SUBTREE,
        each_time=effect.each_time,
        facts=extra.get("facts", {}),
    )


def _lower_category(category: Category) -> types.Category:
    if category not in get_args(Category):
        raise TypeError(f"`{category}` is not one of {', '.join(get_args(Category))}")
    return types.Category["UNKNOWN" if category in _ADDED_CATEGORIES else category.upper()]


def lower_tool(tool: Tool) -> categorizer.KnownTool:
    added = [category for category in tool.categories if category in _ADDED_CATEGORIES]
    plain = [_lower_category(category) for category in tool.categories if category not in added]
    facts = _strings("facts", tool.facts)
    extra = _extra({"facts": facts, "categories": added, "definition": tool.definition})
    return categorizer.KnownTool(tool.name, _strings("arguments", tool.arguments), plain, extra)


def _lower_operand(effect: Effect) -> types.Operand:
    match effect.path, effect.item:
        case None, None:
            return types.Operand_None_()
        case str(path), None:
            return types.Operand_Path(path)
        case None, list(item):
            return types.Operand_Item(_strings("item", item))
    raise TypeError("an effect takes a string as `path` or a list as `item`, not both")


def lower_effect(effect: Effect) -> types.Effect:
    if (effect.category == "connect") != (effect.site is not None):
        raise TypeError("a `connect` effect takes a `site`, and no other does")
    if (effect.category == "execute") != bool(effect.program):
        raise TypeError("an `execute` effect takes a `program`, and no other does")
    if effect.shows_names and effect.shows_files:
        raise TypeError("an effect takes `shows_names` or `shows_files`, not both")
    entries: dict[str, object] = {
        "connect": effect.site and {"host": effect.site[0], "port": effect.site[1]},
        "execute": _strings("program", effect.program or []),
        "facts": dict(http.pairs(effect.facts)),
        "argument": effect.argument,
        "shows": (effect.shows_names and "names") or (effect.shows_files and "files"),
        "no-follow": effect.no_follow,
        "not-moved": effect.not_moved,
        "mentions": _strings("mentions", effect.mentions),
        "commands": [_strings("commands", words) for words in effect.commands],
        "git": {effect.git[0]: effect.git[1]} if isinstance(effect.git, tuple) else effect.git,
        "branches": effect.branches and asdict(effect.branches),
    }
    return types.Effect(
        _lower_category(effect.category),
        _lower_operand(effect),
        types.Extent.SUBTREE if effect.subtree else types.Extent.ITSELF,
        effect.each_time,
        _extra(entries),
    )


def lower_resource(resource: Resource) -> types.Resource:
    match resource:
        case None:
            return types.Resource_None_()
        case str(path):
            return types.Resource_Path(path)
        case Item(segments, account):
            return types.Resource_Item(types.Item(account, _strings("segments", segments)))
    raise TypeError("a resource is a path, an `Item` or None")


def lower_outline(outline: Outline) -> resolver.Outline:
    return resolver.Outline(
        outline.summary,
        [resolver.Field(label, value) for label, value in http.pairs(outline.fields)],
        [resolver.Change(change.path, change.old, change.new) for change in outline.changes],
        _extra({"code": outline.code}),
    )


def lower_narrowing(narrowing: Narrowing) -> narrower.Narrowing:
    match narrowing.how:
        case "unaffected":
            return narrower.Narrowing_Unaffected()
        case "arguments":
            return narrower.Narrowing_Arguments(to_json(dict(narrowing.arguments)))
        case "filter":
            return narrower.Narrowing_Filter()
        case "impossible":
            return narrower.Narrowing_Impossible(narrowing.advice)
    raise TypeError(f"`{narrowing.how}` is not a way to narrow a call")


def lower_result(given: ToolResult | str) -> str:
    result = ToolResult.text(given) if isinstance(given, str) else given
    answer: dict[str, object] = {"content": [dict(block) for block in result.content]}
    if result.structured is not None:
        answer["structuredContent"] = dict(result.structured)
    if result.is_error:
        answer["isError"] = True
    return to_json(answer)


def _lower_change(change: RemoteChange) -> preparer.RemoteChange:
    return preparer.RemoteChange(
        types.Operand_Item(_strings("item", change.item)),
        change.before.encode() if isinstance(change.before, str) else change.before,
        None if change.after is None else _lower_part(change.after),
    )


def lower_preparation(preparation: Preparation) -> preparer.Preparation:
    changes = [_lower_change(change) for change in preparation.changes]
    return preparer.Preparation(to_json(preparation.value), changes, [])


def _lower_part(part: Part) -> types.Content:
    match part:
        case bytes():
            return types.Content_Bytes(part)
        case str():
            return types.Content_Bytes(part.encode())
        case Argument(pointer):
            return types.Content_Argument(pointer)
        case File(path):
            return types.Content_File(path)
    raise TypeError("a body has bytes, strings, `Argument` and `File`, and in a step `Base64`")


def lower_plan(plan: Plan) -> planner.Operation:
    match plan:
        case http.Request():
            head, body = http.split(plan)
            return planner.Operation_Http(planner.HttpPlan(head, list(map(_lower_part, body))))
        case WriteFile(path, content):
            written = planner.WritePlan(path, list(map(_lower_part, parts(content))))
            return planner.Operation_WriteFile(written)
        case MovePath(source, destination):
            return planner.Operation_MovePath(planner.MovePlan(source, destination))
        case DeletePath(path):
            return planner.Operation_DeletePath(path)
    raise TypeError("a plan is a `Request`, a `WriteFile`, a `MovePath` or a `DeletePath`")


def _lower_step_part(part: Part) -> sequence_planner.BodyPart:
    if isinstance(part, Base64):
        return sequence_planner.BodyPart_Base64(_lower_part(part.content))
    return sequence_planner.BodyPart_Plain(_lower_part(part))


def lower_step(step: Step) -> sequence_planner.Step:
    head, body = http.split(step.request)
    return sequence_planner.Step(step.name, head, list(map(_lower_step_part, body)), [])


def _lower_sign_in(sign_in: Token | OAuth | None) -> provider.SignIn:
    if sign_in is None:
        return provider.SignIn_None_()
    if isinstance(sign_in, Token):
        return provider.SignIn_Token(provider.Token(sign_in.header, sign_in.prefix))
    scopes, parameters = _strings("scopes", sign_in.scopes), http.pairs(sign_in.parameters)
    oauth = provider.Oauth(sign_in.authorization_url, sign_in.token_url, scopes, parameters)
    return provider.SignIn_Oauth(oauth)


def lower_declaration(declaration: Declaration) -> provider.Declaration:
    routes = [
        provider.Route(route.origin, route.prefix, _strings("read_posts", route.read_posts))
        for route in declaration.routes
    ]
    options = [
        {
            "encoded-slashes": route.encoded_slashes,
            "forms": route.forms,
            "parameters": _strings("parameters", route.parameters),
            "resumable-uploads": route.resumable_uploads,
            "scopes": _strings("scopes", route.scopes),
        }
        for route in declaration.routes
    ]
    return provider.Declaration(
        declaration.version,
        [to_json(dict(tool)) for tool in declaration.tools],
        routes,
        _lower_sign_in(declaration.sign_in),
        _extra({"route-options": options}),
    )
