"""rdata's parser, with a short cut for text, on which it would spend ten times as long as on all the rest."""

import re
import struct
from typing import Any

from rdata import parser
from rdata.parser._xdr import ParserXDR

_USUAL_START = re.compile(rb"(RDX[23]\n)?X\n")
_STRING = 9
_FLAGS_AND_LENGTH = struct.Struct(">ii")
# as.character() on numbers is stored as the numbers. They are kept so, since the library cannot spell an NA.
_WRAPPERS = {**parser.DEFAULT_ALTREP_MAP, b"deferred_string": parser.DEFAULT_ALTREP_MAP[b"wrap_real"]}


class _Parser(ParserXDR):  # type: ignore[misc]
    def _parse_vector_value(self, *references: Any) -> list[Any]:
        start = self.file.tell()
        length, flags = _FLAGS_AND_LENGTH.unpack(self.file.read(8).ljust(8))
        if length < 1 or flags & 0xFF != _STRING:
            self.file.seek(start)
            return list(super()._parse_vector_value(*references))
        self.file.seek(start + 4)
        # Strings with the same mark of their encoding share a description, and equal strings share an object.
        nodes, seen, infos, read = [], dict[bytes, Any](), dict[int, Any](), self.file.read
        for _ in range(length):
            flags, size = _FLAGS_AND_LENGTH.unpack(head := read(8))
            content = read(size) if size > 0 else b""
            if (node := seen.get(head + content)) is None:
                if flags not in infos:
                    infos[flags] = parser.RObjectInfo(
                        parser.RObjectType(flags & 0xFF), False, False, False, flags >> 12, 0
                    )
                node = seen[head + content] = parser.RObject(infos[flags], content, None)
            nodes.append(node)
        return nodes


def parse(content: bytes) -> Any:
    if not (start := _USUAL_START.match(content)):
        return parser.parse_data(content, altrep_constructor_dict=_WRAPPERS)
    quick = _Parser(memoryview(content)[start.end() :], expand_altrep=True, altrep_constructor_dict=_WRAPPERS)
    parsed = quick.parse_all()
    quick.check_complete()
    return parsed
