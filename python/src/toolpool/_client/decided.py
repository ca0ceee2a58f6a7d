"""A call from a framework that asks for approval itself, before it runs a tool."""

from contextlib import suppress
from typing import Any

from .._binding import Binding, Meta, Scope, label
from ..errors import ConflictError
from ..pool import Options
from ..records import Result


def options_for(scope: Scope, meta: Meta, context: Any) -> Options:
    return {
        "scope": label("scope", scope, context),
        "meta": label("meta", meta, context),
    }


async def run(binding: Binding, args: dict[str, Any], options: Options, approved: bool) -> Result:
    """Run a call, or attach to it. If the pool holds it, it stays held unless it is `approved`."""
    if not binding.matched:
        binding.check(await binding.catalog.aread())
    # The provider's id is not sent: a run that is repeated has another, and must still attach.
    result = await binding.pool.acall(binding.name, args, **options)
    if result.state != "held" or not approved:
        return result
    with suppress(ConflictError):  # someone has just decided it on the pool
        await binding.pool.aapprove(result.key)
    return await binding.pool.acall(binding.name, args, **options)
