"""How kernels are compiled, and the notice that a first run gives."""

from typing import Any

import numba
from numba.core import event

from copykit._core.progress import notices

#: Reordered sums let loops vectorise. Infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp", "nnan"},
}


def kernel(function: Any) -> Any:
    """Compile `function` on its first call, and keep the result on disk if any folder allows it."""
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder is writable, as in many containers
        _Notice.how_often = (
            "each time that Python starts. To keep them, set NUMBA_CACHE_DIR to a writable folder"
        )
        return numba.njit(function, **_OPTIONS)


class _Notice(event.Listener):
    said, how_often = False, "and only once"

    def on_start(self, happening: event.Event) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith("copykit."):
            self.said = True
            print(
                f"copykit is compiling its inner loops. This takes some seconds, {self.how_often}.",
                file=notices(),
            )

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
