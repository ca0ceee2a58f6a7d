"""One call of an agent, run on the pool."""

from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from pydantic import Field, SkipValidation

from ..errors import ConflictError, PoolError
from ..pool import Options, Pool
from ..records import Record, Result
from .approval import ask, refusal_in
from .tools import content_of


class RemoteCall(BaseTool):
    """Takes the tool's place for one call, so that later middleware and tracing still see it.

    However often it runs, it submits under one id, and so attaches to the first call.
    """

    pool: Pool = Field(exclude=True, repr=False)
    options: SkipValidation[Options] = Field(repr=False)
    tool_call_id: str
    injected: frozenset[str]

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return super().invoke(self._without_injected(input), config, **kwargs)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await super().ainvoke(self._without_injected(input), config, **kwargs)

    def _without_injected(self, call: dict[str, Any]) -> dict[str, Any]:
        return {**call, "args": {k: v for k, v in call["args"].items() if k not in self.injected}}

    def _run(self, /, **args: Any) -> ToolMessage:
        calls, options, refusal = self._calls(args), self.options.copy(), None
        while True:
            try:
                [result] = self.pool.batch(calls, **options)
            except ConflictError as conflict:
                options["id"] = _next_id(self.pool.history(run=options["id"]), args, conflict)
                continue
            if result.state != "held":
                return self._message(result)
            decision = ask(result, args, refusal)
            try:
                if decision.approved:
                    self.pool.approve(result.key, decision.args)
                else:
                    self.pool.reject(result.key, decision.reason)
            except PoolError as error:
                refusal = refusal_in(error)

    async def _arun(self, /, **args: Any) -> ToolMessage:
        calls, options, refusal = self._calls(args), self.options.copy(), None
        while True:
            try:
                [result] = await self.pool.abatch(calls, **options)
            except ConflictError as conflict:
                stored = await self.pool.ahistory(run=options["id"])
                options["id"] = _next_id(stored, args, conflict)
                continue
            if result.state != "held":
                return self._message(result)
            decision = ask(result, args, refusal)
            try:
                if decision.approved:
                    await self.pool.aapprove(result.key, decision.args)
                else:
                    await self.pool.areject(result.key, decision.reason)
            except PoolError as error:
                refusal = refusal_in(error)

    def _calls(self, args: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"id": self.tool_call_id, "name": self.name, "args": args}]

    def _message(self, result: Result) -> ToolMessage:
        facts = {name: getattr(result, name) for name in ("key", "worker", "attempts", "cached")}
        return ToolMessage(
            content_of(result),
            tool_call_id=self.tool_call_id,
            name=self.name,
            status="success" if result.status == "ok" else "error",
            artifact=result.artifact,
            response_metadata={"toolpool": {**facts, "error": result.error}},
        )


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
