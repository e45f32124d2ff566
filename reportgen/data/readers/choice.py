"""Chooses which worksheet or R data frame to read from a file that holds several."""

from collections.abc import Callable, Sequence

from reportgen.data.labels import name_key
from reportgen.data.readers.sheet import ReadRequest
from reportgen.errors import input_error, listing, not_among


def choose(
    names: list[str], headings: Callable[[str], Sequence[str]], request: ReadRequest, file: str, what: str
) -> str:
    """Return the table that the spec names, or else the only one with most of the spec's columns.

    `headings` returns a table's column names. `what` is the plural, such as "sheets", that error messages use.
    """
    wanted, key = request.source.sheet, f"{request.table}.sheet"
    if not names:
        raise input_error(request.key, f"{file} holds no {what}.")
    if wanted is not None:
        named = [name for name in names if name == str(wanted)]
        named = named or [name for name in names if name_key(name) == name_key(str(wanted))]
        named = named or (names[wanted - 1 : wanted] if isinstance(wanted, int) else [])
        if not named:
            raise input_error(key, not_among(wanted, names, f"the {what} of {file} are"))
        names = named
    scores = {name: request.header_score(headings(name))[0] for name in names}
    best = [name for name in names if scores[name] == max(scores.values())]
    if len(best) > 1:
        raise input_error(key, f"say which of the {what} of {file} to read: {listing(best)}.")
    return best[0]
