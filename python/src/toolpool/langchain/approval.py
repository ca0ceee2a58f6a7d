"""A held call as an interrupt, in the shapes of LangChain's HumanInTheLoopMiddleware."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from langgraph.types import interrupt

from ..errors import ConflictError, PoolError
from ..records import Result
from .step import Step


@dataclass(frozen=True)
class Decision:
    approved: bool
    args: Mapping[str, Any] | None = None
    reason: str | None = None


class Asker:
    """Gets the decisions on one call.

    A resume value does not say which interrupt it answers, and every call of the step sees it.
    So where a step makes several calls, only a value that has a call's key decides that call.
    """

    def __init__(self, step: Step) -> None:
        self._step = step
        self._read = 0

    def ask(self, held: Result, args: Mapping[str, Any], refusal: str | None) -> Decision:
        """Interrupt the graph until it is resumed with a decision. Any other value asks again."""
        description = refusal or f"Call {held.key} of {held.name} awaits approval."
        while True:
            answer = self._next_answer(_request(held, args, description))
            alone = len(self._step.calls) == 1 and not self._step.has_siblings
            key = answer.get("key") if isinstance(answer, Mapping) else None
            if key is not None and key != held.key:
                continue
            if (key or alone) and (decision := _decision_in(answer, held.name)):
                return decision
            named = "" if alone else f'"key": "{held.key}", '
            description = (
                f"Call {held.key} of {held.name} still awaits approval: resume with one decision, "
                f'such as {{{named}"decisions": [{{"type": "approve"}}]}}. '
                "An edit cannot change the tool."
            )

    def _next_answer(self, request: dict[str, Any]) -> Any:
        with self._step.lock:
            if self._read == len(self._step.answers):
                self._step.answers.append(interrupt(request))
            self._read += 1
            return self._step.answers[self._read - 1]


def _request(held: Result, args: Mapping[str, Any], description: str) -> dict[str, Any]:
    return {
        "key": held.key,
        "action_requests": [{"name": held.name, "args": args, "description": description}],
        "review_configs": [
            {"action_name": held.name, "allowed_decisions": ["approve", "edit", "reject"]}
        ],
    }


def _decision_in(answer: Any, name: str) -> Decision | None:
    match answer:
        case {"decisions": [{"type": "approve"}]}:
            return Decision(approved=True)
        case {
            "decisions": [{"type": "edit", "edited_action": {"args": dict(edited), **action}}]
        } if action.get("name", name) == name:
            return Decision(approved=True, args=edited)
        case {"decisions": [{"type": "reject", **rejection}]}:
            return Decision(approved=False, reason=str(rejection.get("message") or ""))
    return None


def refusal_in(error: PoolError) -> str:
    """Return why the pool refused a decision, or raise if the fault is not the decision's.

    A resume value is stored and given again on every resume, so raising for it would never end.
    """
    if isinstance(error, ConflictError) or error.status == HTTPStatus.BAD_REQUEST:
        return str(error)
    raise error
