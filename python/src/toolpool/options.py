"""The options of calls and the filters of the history, and their form in the HTTP API."""

import json
import re
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12

from .records import Priority, Progress, Status

Duration = str | float | timedelta
"""Text such as "30s", a number of seconds, or a timedelta."""
Moment = Duration | date
"""An age, a date or datetime, ISO 8601 text, "today", "yesterday" or "now"."""

# No age is this many seconds, which is 30 years, and every recent time.time() is more.
_UNIX_TIMES = 1e9
_RFC_3339 = re.compile(r"[\d-]{10}T[\d:]{8}(\.\d+)?(Z|[+-]\d\d:\d\d)")


class Options(TypedDict, total=False):
    """What holds for every call of a batch."""

    id: str
    """The same calls under the same id attach, and none runs twice. It is random by default."""
    scope: str | None
    """The tenant. Like `meta`, it reaches the tool and enters the cache key."""
    meta: Mapping[str, Any] | None
    """Labels. Each value becomes text, and one that is None is left out."""
    deadline: Duration | datetime | None
    """For each call, queue wait included."""
    no_cache: bool
    priority: Priority
    """Which of the calls that wait for a tool go first. It is "normal" by default."""
    wait: bool
    """False gives pending results as soon as the calls are stored."""
    thread: str | None
    """The conversation that the calls belong to, for `{{call.thread}}` and the history."""
    on_progress: Callable[[Progress], object] | None
    """Gets each report of a running tool, on the caller's own thread or event loop."""


class Filters(TypedDict, total=False):
    """Which calls to read. They must match every filter."""

    run: str
    tool: str
    key: list[str]
    status: Status
    state: str
    kind: str
    unresolved: bool
    """Only unknown outcomes that nobody has resolved."""
    since: Moment
    until: Moment
    before: str
    """The oldest key of the page that was read last."""
    limit: int
    """Keeps the newest: 50 by default, and 1,000 at most."""


def batch_fields(options: Options) -> dict[str, Any]:
    """Return the fields that go beside a batch's calls, but for the deadline."""
    fields = {name: value for name, value in options.items() if value is not None}
    fields.pop("on_progress", None)
    fields.pop("deadline", None)
    fields["id"] = options.get("id") or uuid.uuid4().hex  # so that sending it again attaches
    if meta := options.get("meta"):
        fields["meta"] = {k: _label(k, v) for k, v in meta.items() if v is not None}
    return fields


def _label(name: str, value: object) -> str:
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, sort_keys=True, default=str)
    text = value if isinstance(value, str) else str(value)
    # Such a label would differ in the next process, whose call could then not attach.
    if isinstance(value, set | frozenset) or text == object.__repr__(value):
        raise TypeError(f"meta {name!r} is a {type(value).__name__}: give text or a number")
    return text


def deadline_text(deadline: Duration | datetime) -> str:
    """Return how long a call that is sent now may take. One that is past ends its call at once."""
    if isinstance(deadline, datetime):
        return _duration(max(deadline.timestamp() - datetime.now().timestamp(), 0.001))
    return _duration(deadline)


def _duration(length: Duration) -> str:
    if isinstance(length, timedelta):
        length = length.total_seconds()
    return f"{length:.6f}s" if isinstance(length, int | float) else length


def history_query(filters: Filters) -> dict[str, Any]:
    query: dict[str, Any] = dict(filters)
    for name in ("since", "until"):
        if query.get(name) is not None:
            query[name] = _moment(query[name])
    return query


def _moment(given: Moment) -> str:
    """Dates, and times with no zone, are in this machine's zone and not the server's."""
    if isinstance(given, str):
        given = _read_moment(given.strip())
    if isinstance(given, int | float) and given >= _UNIX_TIMES:
        given = datetime.fromtimestamp(given)
    if not isinstance(given, date):
        return _duration(given)
    at = given if isinstance(given, datetime) else datetime.combine(given, time())
    return at.astimezone().isoformat()


def _read_moment(text: str) -> Moment:
    today = date.today()
    words: dict[str, Moment] = {"now": 0, "today": today, "yesterday": today - timedelta(days=1)}
    with suppress(ValueError):
        at = datetime.fromisoformat(text)
        return text if _RFC_3339.fullmatch(text) else at  # a datetime would lose nanoseconds
    return words.get(text.lower(), text.removesuffix(" ago"))
