"""Gives a cached property that threads can share."""

import functools
from threading import RLock
from typing import Any, Self, TypeVar, overload

Value = TypeVar("Value")

_being_computed: dict[tuple[int, str], RLock] = {}  # by the object's identity and the property's name


class cached_property(functools.cached_property[Value]):  # noqa: TID251
    """A property that is computed once for each object, while any other thread that wants that value waits.

    In Python 3.11, the standard one has one lock for all objects of a class. Threads then queue for unrelated objects,
    and hang if two properties call each other in either order. Later versions have no lock, so they repeat the work.

    >>> class Book:
    ...     @cached_property
    ...     def size(self):
    ...         print("counting")
    ...         return 3
    >>> book = Book()
    >>> book.size + book.size
    counting
    6
    """

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Value: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        name, known = str(self.attrname), vars(instance)
        key = (id(instance), name)
        with _being_computed.setdefault(key, RLock()):
            try:
                if name not in known:
                    known[name] = self.func(instance)
            finally:
                _being_computed.pop(key, None)
        return known[name]
