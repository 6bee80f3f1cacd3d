"""Each function makes a role. In plugin.py, assign it to the name that starts its docstring."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Sequence
from functools import wraps
from typing import ParamSpec, TypeVar

from componentize_py_types import Err
from wit_world import exports

from . import _convert as convert
from . import _host as host
from ._convert import lift_call
from ._host import types
from .answers import Narrowing, Outline, Preparation, Source, ToolResult
from .calls import Call, Object
from .declaration import Declaration
from .effects import Effect, Tool
from .errors import Failed, Invalid
from .plans import Plan, Step
from .resources import Operand, Resource

P = ParamSpec("P")
T = TypeVar("T")


def export(
    tools: Callable[[Object], Sequence[Tool]],
    categorize: Callable[[Call, list[Effect]], Sequence[Effect]],
) -> type[exports.Categorizer]:
    """`Categorizer`: which tools are understood under these settings, and what a call would do.

    The list that `categorize` gets holds the effects so far, if it is stacked on another.
    """
    _require("categorizer")

    class Exported(exports.Categorizer):
        @_answers
        def tools(self, settings: str) -> list[host.categorizer.KnownTool]:
            return [convert.lower_tool(tool) for tool in tools(convert.lift_object(settings))]

        @_answers
        def categorize(self, call: types.Call, earlier: list[types.Effect]) -> list[types.Effect]:
            effects = categorize(lift_call(call), [convert.lift_effect(e) for e in earlier])
            return [convert.lower_effect(effect) for effect in effects]

    return Exported


def export_request_categorizer(
    categorize_request: Callable[[Call], Sequence[Effect]],
) -> type[exports.RequestCategorizer]:
    """`RequestCategorizer`: what a request such as `resources/read` would do.

    The call's `tool` is the method, and its arguments are the request's parameters.
    """
    _require("request-categorizer")

    class Exported(exports.RequestCategorizer):
        @_answers
        def categorize_request(self, call: types.Call) -> list[types.Effect]:
            return [convert.lower_effect(effect) for effect in categorize_request(lift_call(call))]

    return Exported


def export_resolver(
    resolve: Callable[[Call, Operand], Resource] = Call.resolve,
    preview: Callable[[Call], Outline] = lambda _call: Outline(),
) -> type[exports.Resolver]:
    """`Resolver`: which resource an operand is, and what a person should see first."""
    _require("resolver")

    class Exported(exports.Resolver):
        @_answers
        def resolve(self, call: types.Call, operand: types.Operand) -> types.Resource:
            return convert.lower_resource(resolve(lift_call(call), convert.lift_operand(operand)))

        @_answers
        def preview(self, call: types.Call) -> host.resolver.Outline:
            return convert.lower_outline(preview(lift_call(call)))

    return Exported


def export_narrower(
    narrow: Callable[[Call, list[str]], Narrowing],
    filter: Callable[[Call, list[str], str], str] | None = None,
) -> type[exports.Narrower]:
    """`Narrower`: how to leave the restricted paths out of a search, a listing or a diff.

    `filter` gets each text block of the result. It must raise unless they are surely all gone.
    """
    _require("narrower")

    class Exported(exports.Narrower):
        @_answers
        def narrow(self, call: types.Call, restricted: list[str]) -> host.narrower.Narrowing:
            return convert.lower_narrowing(narrow(lift_call(call), restricted))

        @_answers
        def filter(self, call: types.Call, restricted: list[str], text: str) -> str:
            if filter is None:
                raise Failed("this plugin filters no results")
            return filter(lift_call(call), restricted, text)

    return Exported


def export_reader(
    observe: Callable[[Call], Source],
    read: Callable[[Call], ToolResult | str],
    label: Callable[[Call, Resource], str | None] = lambda _call, _target: None,
) -> type[exports.Reader]:
    """`Reader`: whose data a read would see, its result, and the service's name for a resource."""
    _require("reader")

    class Exported(exports.Reader):
        @_answers
        def observe(self, call: types.Call) -> host.reader.Source:
            source = observe(lift_call(call))
            return host.reader.Source(source.account, source.revision, [])

        @_answers
        def read(self, call: types.Call) -> str:
            return convert.lower_result(read(lift_call(call)))

        @_answers
        def label(self, call: types.Call, target: types.Resource) -> str | None:
            return label(lift_call(call), convert.lift_resource(target))

    return Exported


def export_preparer(prepare: Callable[[Call], Preparation]) -> type[exports.Preparer]:
    """`Preparer`: reads what a write needs to know first, within the call's own read effects."""
    _require("preparer")

    class Exported(exports.Preparer):
        @_answers
        def prepare(self, call: types.Call) -> host.preparer.Preparation:
            return convert.lower_preparation(prepare(lift_call(call)))

    return Exported


def export_planner(plan: Callable[[Call], Plan]) -> type[exports.Planner]:
    """`Planner`: the one request or file operation that would carry out a write."""
    _require("planner")

    class Exported(exports.Planner):
        @_answers
        def plan(self, call: types.Call) -> host.planner.Operation:
            return convert.lower_plan(plan(lift_call(call)))

    return Exported


def export_sequence_planner(
    plan_sequence: Callable[[Call], Sequence[Step]],
) -> type[exports.SequencePlanner]:
    """`SequencePlanner`: a write's requests in order. With none, the planner is asked."""
    _require("sequence-planner")

    class Exported(exports.SequencePlanner):
        @_answers
        def plan_sequence(self, call: types.Call) -> list[host.sequence_planner.Step]:
            return [convert.lower_step(step) for step in plan_sequence(lift_call(call))]

    return Exported


def export_provider(declare: Callable[[Object], Declaration]) -> type[exports.Provider]:
    """`Provider`: the tools, routes and sign-in under these settings."""
    _require("provider")

    class Exported(exports.Provider):
        @_answers
        def declare(self, settings: str) -> host.provider.Declaration:
            return convert.lower_declaration(declare(convert.lift_object(settings)))

    return Exported


def _require(role: str) -> None:
    """Fails the build, which would otherwise leave the role out and say nothing."""
    if not hasattr(exports, role.title().replace("-", "")):
        raise RuntimeError(f"the plugin has the role {role}: add `export {role};` to wit/roles.wit")


def _answers(method: Callable[P, T]) -> Callable[P, T]:
    """The sandbox has no stderr, so an exception is only seen if it becomes the answer."""

    @wraps(method)
    def answer(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return method(*arguments, **named)
        except Invalid as error:
            raise Err(types.Failure_Invalid(str(error))) from error
        except Failed as error:
            raise Err(types.Failure_Failed(str(error))) from error
        except Exception as error:
            text = f"{type(error).__name__}: {error}{_origin(error)}"
            raise Err(types.Failure_Failed(text)) from error

    return answer


def _origin(error: Exception) -> str:
    """The last line of the plugin's own code that the exception passed through."""
    places = [
        f" (plugin.py:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if os.path.basename(frame.f_code.co_filename) == "plugin.py"
    ]
    return places[-1] if places else ""
