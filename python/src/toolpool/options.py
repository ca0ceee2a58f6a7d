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

Name = str | int | uuid.UUID
"""An id, a scope or a thread. A number or a UUID stands for its text."""
Duration = str | float | timedelta
"""Text such as "30s", a number of seconds, or a timedelta."""
Moment = Duration | date
"""An age, a date or datetime, ISO 8601 text, "today", "yesterday" or "now"."""

# No age is this many seconds, which is 30 years, and every recent time.time() is more.
_UNIX_TIMES = 1e9
_RFC_3339 = re.compile(r"[\d-]{10}T[\d:]{8}(\.\d+)?(Z|[+-]\d\d:\d\d)")


class Options(TypedDict, total=False):
    """What holds for every call of a batch."""

    id: Name
    """The same calls under the same id attach, and none runs twice. It is random by default."""
    scope: Name | None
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
    thread: Name | None
    """The conversation that the calls belong to, for `{{call.thread}}` and the history."""
    on_progress: Callable[[Progress], object] | None
    """Gets each report of a running tool, on the caller's own thread or event loop."""


class Filters(TypedDict, total=False):
    """Which calls to read. They must match every filter."""

    run: Name
    tool: str
    key: list[str]
    status: Status
    state: str
    kind: str
    unresolved: bool
    """Only unknown outcomes that nobody has resolved."""
    scope: Name
    meta: Mapping[str, Any]
    """Labels that a call must have, among any others. Each value becomes text, as in a call."""
    thread: Name
    since: Moment
    until: Moment
    before: str
    """The oldest key of the page that was read last."""
    limit: int
    """Keeps the newest: 50 by default, and 1,000 at most."""


def batch_fields(options: Options) -> dict[str, Any]:
    """Return the fields that go beside a batch's calls, but for the deadline."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(
            f"{min(unknown)} is not an option: a tool's arguments go in one dict, and the options "
            f"are {', '.join(sorted(Options.__optional_keys__))}"
        )
    fields: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    fields.pop("on_progress", None)
    fields.pop("deadline", None)
    fields["id"] = id_or_random(options.get("id"))
    fields |= {name: name_text(fields[name]) for name in ("scope", "thread") if name in fields}
    if meta := options.get("meta"):
        fields["meta"] = {k: _label(k, v) for k, v in meta.items() if v is not None}
    return fields


def name_text(name: Name | None) -> str | None:
    """Return a number or a UUID as text. Any other value is left for the pool to judge."""
    return str(name) if isinstance(name, int | uuid.UUID) else name


def id_or_random(given: Name | None) -> str:
    """Every request has an id, so that sending it again attaches."""
    return name_text(given) or uuid.uuid4().hex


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
    if meta := query.pop("meta", None):
        if unfit := [name for name in meta if "=" in name]:
            raise ValueError(f"meta {unfit[0]!r} cannot be a filter, as its name holds =")
        query["meta"] = [f"{k}={_label(k, v)}" for k, v in meta.items() if v is not None]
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
