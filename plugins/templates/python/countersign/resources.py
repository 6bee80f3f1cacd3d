"""What an effect acts on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    """Something held by a service."""

    segments: list[str]
    """Its names from widest to narrowest, in the one spelling that policies should use."""
    account: str | None = None
    """The account that the call names, whose credential the host uses. Otherwise `default`."""


Operand = str | list[str] | None
"""In the call's own words: a local path as typed, an item's names, or nothing with a name."""

Resource = str | Item | None
"""What an operand really is: an absolute path, an item, or nothing with a name."""
