"""The options that `Pool.tools` and `Pool.middleware` share."""

from collections.abc import Collection
from dataclasses import dataclass

from .._binding import Meta, Scope

# A side effect that may have happened, and a call that someone refused, are never made again.
_RETRIABLE = ("failed", "timeout", "unavailable", "rate_limited", "not_found", "unknown_tool")


@dataclass(frozen=True)
class Settings:
    scope: Scope = None
    meta: Meta = None
    raise_on: Collection[str] = ()

    def __post_init__(self) -> None:
        if not set(self.raise_on) <= set(_RETRIABLE):
            raise ValueError(
                f"raise_on takes a list of {', '.join(_RETRIABLE)}, not {self.raise_on!r}: "
                "other failures must not be retried"
            )

    def over(self, other: "Settings") -> "Settings":
        """Fill what is unset here from `other`."""
        return Settings(
            other.scope if self.scope is None else self.scope,
            other.meta if self.meta is None else self.meta,
            self.raise_on or other.raise_on,
        )
