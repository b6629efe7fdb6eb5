"""What the panels share: one job at a time on a thread, its progress, its errors, its code and its report."""

import contextvars
import threading
import time
from collections.abc import Callable
from html import escape
from importlib.resources import files
from typing import Any, ClassVar

import ipywidgets as w
from IPython import get_ipython

from copykit import reports
from copykit._core.errors import CopykitError
from copykit._core.muting import FILTERS_KEPT
from copykit._core.progress import Progress, Step
from copykit.widgets.parts import Script, button, download, row, show

#: Jupyter's server passes only so many messages a second.
_PAUSE = 0.3


class Panel(w.VBox):
    """`result` is the latest result, and `code` the lines that make it again."""

    #: The panels that each notebook cell made, with the run of the cell that made them.
    _by_cell: ClassVar[dict[str, list[tuple[str, "Panel"]]]] = {}

    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self.result: Any = None
        self.report: reports.Report | None = None
        self._script: Script | None = None
        self._thread: threading.Thread | None = None
        self._progress, self._lock = Progress(), threading.Lock()
        self._error: Exception | None = None
        self._next_update = 0.0

        style = (files(__package__) / "panel.css").read_text(encoding="utf-8")
        self._head = w.HTML(f'<style>{style}</style><h4>{title}</h4><p class="copykit-hint">{hint}</p>')
        self._cancel = button("Cancel", self.cancel, "Stop, and keep what was found")
        self._bar = w.FloatProgress(max=1, layout={"width": "160px"})
        self._status, self._message, self._link, self._code = (w.HTML() for _ in range(4))
        self._toggle = w.ToggleButton(description="Show the code", layout={"width": "auto"})
        self._toggle.observe(lambda change: show(self._code, change["new"]), "value")
        self._write = button("Write the report", self.write_report, "Writes into the folder out")
        #: Buttons that start a job, and those of them that need a result.
        self._starters: list[w.Widget] = [self._write]
        self._followers: list[w.Widget] = [self._write, self._toggle]
        show(self._code, False)
        self.add_class("copykit-panel")
        self._replace_earlier()

    def _arrange(
        self, form: list[w.Widget], starters: list[w.Widget], results: list[w.Widget], *more: w.Widget
    ) -> None:
        self._starters += [*starters, *more]
        self._followers += more
        running = row(*starters, self._cancel, self._bar, self._status)
        after = row(*more, self._toggle, self._write, self._link)
        self.children = [self._head, *form, running, self._message, *results, after, self._code]
        self._set_busy(False)

    @property
    def code(self) -> str:
        return str(self._script or "")

    def cancel(self) -> None:
        """Stop the job that is running, and keep what it has found."""
        if self._lock.locked():
            self._progress.cancel()
            self._status.value = "Stopping…"

    def wait(self, timeout: float | None = None) -> Any:
        """Wait for the job, and return `result`. The job's error, if it had one, is raised here."""
        if self._thread:
            self._thread.join(timeout)
            if self._thread.is_alive():
                raise TimeoutError(f"The panel is still at work after {timeout:g} seconds.")
        if self._error:
            raise self._error
        return self.result

    def write_report(self, output: str = "out") -> "Panel":
        """Start writing the report that matches `result`. It is then in `report`."""

        def job(progress: Progress) -> None:
            if self.result is None:
                raise CopykitError("There is no result to report on yet.")
            self._link.value, self._status.value = "", "Writing the report…"
            self.report = reports.run_report(*self._report_request(), output=output, progress=progress)
            page = self.report.html
            self._link.value = (
                f"Wrote {escape(str(page))}. {download(page.name, page.read_bytes(), 'Download it')}"
            )

        return self._start(job)

    def _report_request(self) -> tuple[str, dict[str, Any]]:
        raise NotImplementedError

    def _start(self, job: Callable[[Progress], None], watch: Callable[[Step], None] | None = None) -> Any:
        """Run `job` on a thread, unless one is running. `watch` sees a step now and then."""
        if not self._lock.acquire(blocking=False):
            return self

        def on_step(step: Step) -> None:
            if (start := time.monotonic()) >= self._next_update and not progress.cancelled:
                self._bar.value = step.done / max(step.total, 1)
                self._status.value = escape(f"{step.task}: {step.message}" if step.message else step.task)
                if watch:
                    watch(step)
                # Drawing takes at most a third of the time.
                self._next_update = time.monotonic() + max(_PAUSE, 2 * (time.monotonic() - start))

        def work() -> None:
            try:
                with FILTERS_KEPT:
                    job(progress)
                self._status.value = "Stopped early." if progress.cancelled else "Done."
            except Exception as error:
                stopped = progress.cancelled and isinstance(error, CopykitError)
                self._status.value = "Stopped before there was a new result." * stopped
                self._tell(None if stopped else error)
            finally:
                self._lock.release()
                self._set_busy(self._lock.locked())

        progress = self._progress = Progress(on_step)
        self._error, self._next_update, self._bar.value = None, 0, 0
        self._message.value, self._status.value = "", "Starting…"
        self._set_busy(True)
        # ipykernel finds a message's cell through context variables, which a plain thread lacks.
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
        self._thread.start()
        return self

    def _tell(self, error: Exception | None) -> None:
        """Show an error in words, or clear the last one."""
        words = str(error) if isinstance(error, CopykitError) else f"{type(error).__name__}: {error}"
        self._error = error
        self._message.value = (
            ""
            if error is None
            else f'<p class="copykit-error mathjax_ignore tex2jax_ignore" role="alert">{escape(words)}</p>'
        )

    def _publish(self, result: Any, script: Script) -> None:
        self.result, self._script = result, script
        self._code.value, self._link.value = f"<pre>{escape(self.code)}</pre>", ""

    def _set_busy(self, busy: bool) -> None:
        for each in {*self._starters, *self._followers}:
            each.disabled = (busy and each in self._starters) or (
                self.result is None and each in self._followers
            )
        show(self._cancel, busy)
        show(self._bar, busy)

    def _replace_earlier(self) -> None:
        """Running a cell again stops the jobs of the panels that it made before."""
        request: dict[str, Any] = getattr(get_ipython(), "get_parent", dict)()
        if cell := request.get("metadata", {}).get("cellId"):
            run, earlier = request["header"]["msg_id"], self._by_cell.get(cell, [])
            for panel in (panel for its_run, panel in earlier if its_run != run):
                panel.cancel()
            self._by_cell[cell] = [*(each for each in earlier if each[0] == run), (run, self)]

    def close(self) -> None:
        if hasattr(self, "_lock"):
            self._progress.cancel()
        super().close()
