"""What a user can say about how a table is written, and the refusal that asks for it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Choice:
    """One way out of a doubt: set this field of `ReadOptions`, if `label` is true."""

    label: str
    option: str
    value: str | int

    @property
    def flag(self) -> str:
        """As it is typed on the command line."""
        joint = "=" if str(self.value).startswith("-") else " "
        return f"--{self.option.replace('_', '-')}{joint}{shlex.quote(str(self.value))}"


class TableError(ValueError):
    """A table that cannot be read, or can be read in two ways. `choices` would settle it.

    >>> print(TableError("Line 2 has '1,500'.", [Choice("that is 1.5", "decimal", "comma")]))
    Line 2 has '1,500'. Pass --decimal comma if that is 1.5.
    """

    def __init__(self, cause: str, choices: Sequence[Choice] = ()) -> None:
        super().__init__(cause, tuple(choices))
        self.cause, self.choices = cause, tuple(choices)

    def __str__(self) -> str:
        ways = ", or ".join(f"{choice.flag} if {choice.label}" for choice in self.choices[:4])
        return f"{self.cause} Pass {ways}." if ways else self.cause


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Whatever is left at its default is found from the file."""

    text: Sequence[str] = ()
    ignore: Sequence[str] = ()
    missing: Sequence[str] = ()
    skip_row: Sequence[int] = ()
    keep_row: Sequence[int] = ()
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy", "ymd", "my"] | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    max_bytes: int = 4 * 2**30  # unpacked

    def choosing(self, choice: Choice) -> "ReadOptions":
        """These options, and one more.

        >>> ReadOptions(text=["zip"]).choosing(Choice("it is text", "text", "lot")).text
        ('zip', 'lot')
        """
        held = getattr(self, choice.option)
        value: Any = (*held, choice.value) if isinstance(held, list | tuple) else choice.value
        return replace(self, **{choice.option: value})
