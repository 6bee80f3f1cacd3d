"""Write Countersign plugins in Python. wit/plugin.wit says what each word means.

Make each role with its `export_…` function, and list the same roles in wit/roles.wit.
"""

from . import files, http, paths
from .answers import (
    Change,
    Narrowing,
    Outline,
    Preparation,
    RemoteChange,
    Source,
    ToolResult,
)
from .calls import Call, Object
from .content import Argument, Base64, Content, File
from .declaration import Declaration, OAuth, Route, Token
from .effects import NOT_KNOWN, Branches, Category, Effect, Git, Tool
from .errors import Failed, Invalid
from .http import Request, Response
from .paths import Kind
from .plans import DeletePath, MovePath, Plan, Step, WriteFile
from .resources import Item, Operand, Resource
from .roles import (
    export,
    export_narrower,
    export_planner,
    export_preparer,
    export_provider,
    export_reader,
    export_request_categorizer,
    export_resolver,
    export_sequence_planner,
)

__all__ = [
    "NOT_KNOWN",
    "Argument",
    "Base64",
    "Branches",
    "Call",
    "Category",
    "Change",
    "Content",
    "Declaration",
    "DeletePath",
    "Effect",
    "Failed",
    "File",
    "Git",
    "Invalid",
    "Item",
    "Kind",
    "MovePath",
    "Narrowing",
    "OAuth",
    "Object",
    "Operand",
    "Outline",
    "Plan",
    "Preparation",
    "RemoteChange",
    "Request",
    "Resource",
    "Response",
    "Route",
    "Source",
    "Step",
    "Token",
    "Tool",
    "ToolResult",
    "WriteFile",
    "export",
    "export_narrower",
    "export_planner",
    "export_preparer",
    "export_provider",
    "export_reader",
    "export_request_categorizer",
    "export_resolver",
    "export_sequence_planner",
    "files",
    "http",
    "paths",
]
