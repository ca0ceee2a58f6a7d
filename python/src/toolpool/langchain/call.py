"""One call of an agent, run on the pool."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..errors import ConflictError, PoolError
from ..pool import Options, Pool
from ..records import Record, Result
from .approval import Asker, refusal_in
from .step import Step


class CallFailedError(Exception):
    """A call failed with a kind that `raise_on` lists. To run the tool again makes a new call."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return self.result.content


@dataclass
class AgentCall:
    """However often it runs, it submits under one id, and so attaches to the first call."""

    pool: Pool
    name: str
    tool_call_id: str
    id: str
    options: Options
    step: Step
    raise_on: Collection[str]

    def __post_init__(self) -> None:
        self.step.calls.add(self.id)

    def run(self, args: dict[str, Any]) -> Result:
        calls, options, asker, refusal = self._calls(args), self._start(), Asker(self.step), None
        while True:
            try:
                [result] = self.pool.batch(calls, **options)
            except ConflictError as conflict:
                options["id"] = _next_id(self.pool.history(run=options["id"]), args, conflict)
                continue
            if result.state != "held":
                return self._end(result)
            decision = asker.ask(result, args, refusal)
            try:
                if decision.approved:
                    self.pool.approve(result.key, decision.args)
                else:
                    self.pool.reject(result.key, decision.reason)
            except PoolError as error:
                refusal = refusal_in(error)

    async def arun(self, args: dict[str, Any]) -> Result:
        calls, options, asker, refusal = self._calls(args), self._start(), Asker(self.step), None
        while True:
            try:
                [result] = await self.pool.abatch(calls, **options)
            except ConflictError as conflict:
                stored = await self.pool.ahistory(run=options["id"])
                options["id"] = _next_id(stored, args, conflict)
                continue
            if result.state != "held":
                return self._end(result)
            decision = asker.ask(result, args, refusal)
            try:
                if decision.approved:
                    await self.pool.aapprove(result.key, decision.args)
                else:
                    await self.pool.areject(result.key, decision.reason)
            except PoolError as error:
                refusal = refusal_in(error)

    def _calls(self, args: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"id": self.tool_call_id, "name": self.name, "args": args}]

    def _start(self) -> Options:
        # A resumed step counts from 0 again, and so attaches to each earlier retry in turn.
        retries = self.step.failures[self.id]
        run = f"{self.id}-retry{retries}" if retries else self.id
        self.step.calls.add(run)
        return {**self.options, "id": run}

    def _end(self, result: Result) -> Result:
        if result.error and result.error["kind"] in self.raise_on:
            self.step.failures[self.id] += 1
            raise CallFailedError(result)
        return result


def _next_id(stored: list[Record], args: dict[str, Any], conflict: ConflictError) -> str:
    """Give a new id to a middleware that mends refused arguments. Any other change is an error."""
    match stored:
        case [Record(error={"kind": "invalid_args"}) as refused] if refused.args != args:
            run = refused.key.partition(".")[0]
            first, _, number = run.partition("_")
            return f"{first}_{int(number or 1) + 1}"
    raise ConflictError(
        f"{conflict}. An agent's call keeps its arguments, scope and meta: resume with the same "
        "context, and have every middleware give the same arguments each time",
        conflict.status,
    ) from None
