"""Per-instance memoization for immutable objects."""

from collections.abc import Callable
from typing import Any, Self, override


class CachedProperties:
    """Mixin that caches values computed from an immutable instance. Pickles omit the cache."""

    def get_cached_value[Value](self, compute: Callable[[Self], Value]) -> Value:
        """Return `compute(self)`, evaluated on the first call only."""
        cache = self.__dict__.setdefault("_cache", {})
        if compute not in cache:
            cache[compute] = compute(self)
        return cache[compute]

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_cache"}
