"""Words the report: the formats of numbers, each field's vocabulary, and the sentences made of them."""

from reportgen.wording.numbers import UNDEFINED, NumberFormat, number, number_range, plain
from reportgen.wording.sentences import counted, fill_terms, join_words, say, upper_first
from reportgen.wording.vocabulary import FIELDS, Vocabulary, using_vocabulary, vocabulary

__all__ = [
    "FIELDS",
    "UNDEFINED",
    "NumberFormat",
    "Vocabulary",
    "counted",
    "fill_terms",
    "join_words",
    "number",
    "number_range",
    "plain",
    "say",
    "upper_first",
    "using_vocabulary",
    "vocabulary",
]
