"""Defines the terms, such as "case" and "event", that each domain uses in the report's sentences."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

Vocabulary = Mapping[str, str]

# A sentence names a term by its key. Every field has the same keys.
FIELDS: dict[str, Vocabulary] = {
    "credit": {
        "case": "case",
        "cases": "cases",
        "a_case": "a case",
        "event": "event",
        "events": "events",
        "an_event": "an event",
        "non_event": "non-event",
        "non_events": "non-events",
        "a_non_event": "a non-event",
        "bad_rate": "bad rate",
        "bad_rates": "bad rates",
        "accept": "accept",
        "accepts": "accepts",
        "accepted": "accepted",
        "accepting": "accepting",
        "acceptance": "acceptance",
        "pd": "PD",
        "pds": "PDs",
    },
}

_current = ContextVar("vocabulary", default=FIELDS["credit"])


def vocabulary() -> Vocabulary:
    """Return the active vocabulary, which maps each term's key to its wording."""
    return _current.get()


@contextmanager
def using_vocabulary(words: Vocabulary) -> Iterator[None]:
    """Make `words` the active vocabulary within the block."""
    token = _current.set(words)
    try:
        yield
    finally:
        _current.reset(token)
