"""A held call as an interrupt, in the shapes of LangChain's HumanInTheLoopMiddleware."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from langgraph.types import interrupt

from ..errors import ConflictError, PoolError
from ..records import Result


@dataclass(frozen=True)
class Decision:
    approved: bool
    args: Mapping[str, Any] | None = None
    reason: str | None = None


def ask(held: Result, args: Mapping[str, Any], refusal: str | None) -> Decision:
    """Interrupt the graph until it is resumed with a decision. Any other value asks again."""
    description = refusal or f"Call {held.key} of {held.name} awaits approval."
    while True:
        answer = interrupt(
            {
                "key": held.key,
                "action_requests": [{"name": held.name, "args": args, "description": description}],
                "review_configs": [
                    {"action_name": held.name, "allowed_decisions": ["approve", "edit", "reject"]}
                ],
            }
        )
        match answer:
            case {"decisions": [{"type": "approve"}]}:
                return Decision(approved=True)
            case {
                "decisions": [{"type": "edit", "edited_action": {"args": dict(edited), **action}}]
            } if action.get("name", held.name) == held.name:
                return Decision(approved=True, args=edited)
            case {"decisions": [{"type": "reject", **rejection}]}:
                return Decision(approved=False, reason=str(rejection.get("message") or ""))
        description = (
            f"Call {held.key} of {held.name} still awaits approval: resume with one decision, such "
            'as {"decisions": [{"type": "approve"}]}. An edit cannot change the tool.'
        )


def refusal_in(error: PoolError) -> str:
    """Return why the pool refused a decision, or raise if the fault is not the decision's.

    A resume value is stored and given again on every resume, so raising for it would never end.
    """
    if isinstance(error, ConflictError) or error.status == HTTPStatus.BAD_REQUEST:
        return str(error)
    raise error
