"""Recognises column names that suggest an identifier, such as patient_id."""

import re

from reportgen.data.labels import name_key

_KEY = re.compile(r"\b(id|key|ssn|mrn|nino|iban|uid|uuid)$")
_SUFFIX = "(id|key|no|nr|num|number|ref|code)"
_PARTY = "(obligor|borrower|debtor|counterparty|customer|cust|client|patient|participant|subject|person)"
# Without a suffix, these are as often amounts or categories.
_HOLDING = "(loan|account|acct|contract|facility|case|member|user|firm|company|policy)"
_CASE = re.compile(rf"{_PARTY}( ?{_SUFFIX})?|{_HOLDING} ?{_SUFFIX}|id ({_PARTY}|{_HOLDING})|u?subjid|mrn|ssn")


def name_words(name: str) -> str:
    """Return the name in lower case, with a space between its words, also where it is written in camel case."""
    return name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def named_as_key(name: str) -> bool:
    """Return whether the column's name ends in a word such as "id" or "key"."""
    return bool(_KEY.search(name_words(name)))


def named_as_case(name: str) -> bool:
    """Return whether the name is that of an identifier of borrowers, patients or the like.

    >>> [named_as_case(name) for name in ("obligor", "PatientID", "loan_no", "loan", "branch_id", "customer_age")]
    [True, True, True, False, False, False]
    """
    return bool(_CASE.fullmatch(name_words(name)))


def named_as_identifier(name: str) -> bool:
    """Return whether the name suggests any kind of identifier."""
    return named_as_case(name) or named_as_key(name)
