"""A chat model that needs no key."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Scripted(BaseChatModel):
    """Answers a question with its calls, and their results with those results, one a line."""

    calls: list[dict]

    @classmethod
    def calling(cls, *calls):
        """Each call is a tool's name and its arguments."""
        return cls(calls=[{"id": f"c{i}", "name": n, "args": a} for i, (n, a) in enumerate(calls)])

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        if isinstance(messages[-1], ToolMessage):
            reply = AIMessage("\n".join(m.text for m in messages[-len(self.calls) :]))
        else:
            reply = AIMessage("", tool_calls=self.calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])
