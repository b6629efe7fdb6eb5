"""How kernels are compiled, and the notice that a first run gives."""

from typing import Any

import numba
from numba.core import event

from copykit.progress import notices

#: Reordered sums let loops vectorise. Infinities keep their meaning.
kernel: Any = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"}
)


class _Notice(event.Listener):
    said = False

    def on_start(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            print(
                "copykit is compiling its inner loops. This takes some seconds, and only once.",
                file=notices(),
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _Notice())
