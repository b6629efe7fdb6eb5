"""What the panels share: one job at a time on a thread, its progress, its errors, its code and its report."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from html import escape
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ipywidgets as w
from IPython import get_ipython

from copykit._core.errors import CopykitError
from copykit._core.progress import Progress, Step
from copykit._core.threads import for_a_thread
from copykit.reports.handover import Work
from copykit.reports.running import Report, write_up
from copykit.widgets.parts import button, download, row, show
from copykit.widgets.script import Script

#: Jupyter's server passes only so many messages a second.
_PAUSE = 0.3
#: The panels that each notebook cell made, with the run of the cell that made them.
_by_cell: dict[str, list[tuple[str, Panel]]] = {}


class Panel(w.VBox):
    """`result` is the latest result, and `code` the lines that make it again."""

    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self.result: Any = None
        self.report: Report | None = None
        self._script: Script | None = None
        self._thread: threading.Thread | None = None
        self._progress, self._lock = Progress(), threading.Lock()
        self._error: Exception | None = None
        self._next_update = 0.0
        #: The control behind each argument that an error may name.
        self._controls: dict[str, w.Widget] = {}
        self._stores: TemporaryDirectory[str] | None = None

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
        self._results = w.VBox()
        self._reopen = button("Show the last result", lambda: self._tell(None))
        show(self._code, False)
        show(self._reopen, False)
        self.add_class("copykit-panel")
        self._replace_earlier()

    def _arrange(
        self, form: list[w.Widget], starters: list[w.Widget], results: list[w.Widget], *more: w.Widget
    ) -> None:
        self._starters += [*starters, *more]
        self._followers += more
        running = row(*starters, self._cancel, self._bar, self._status)
        after = row(*more, self._toggle, self._write, self._link)
        self._results.children = [*results, after, self._code]
        self.children = [self._head, *form, running, self._message, row(self._reopen), self._results]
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

    def write_report(self, output: str = "out") -> Panel:
        """Start writing the report on what the panel shows. It is then in `report`, and replaces no other."""

        def job(progress: Progress) -> None:
            if self._script is None:
                raise CopykitError("There is no result to report on yet.")
            self._link.value, links, result = "", [], self.result
            for template, work in self._shown(progress).items():
                if progress.cancelled:
                    raise CopykitError("The report was cancelled.")
                self._status.value = "Writing the report…"
                self.report = write_up(template, work, output, progress)
                page = self.report.html
                links.append(
                    f"Wrote {escape(str(page))}. {download(page.name, page.read_bytes(), 'Download it')}"
                )
                if self.result is result:
                    self._link.value = "<br>".join(links)

        return self._start(job, replaces=False)

    def _shown(self, progress: Progress) -> dict[str, Work]:
        """What is on the screen, by the template that shows it."""
        raise NotImplementedError

    def _store(self, settings: Mapping[str, object]) -> Path:
        """Where a study keeps its trials while the panel lives, so that a stopped one goes on."""
        self._stores = self._stores or TemporaryDirectory(prefix="copykit-", ignore_cleanup_errors=True)
        return Path(self._stores.name, f"{hash(repr(settings)):x}.store")

    def _start(
        self,
        job: Callable[[Progress], None],
        watch: Callable[[Step], None] | None = None,
        replaces: bool = True,
    ) -> Any:
        """Run `job` on a thread, unless one is running. `watch` sees a step now and then.

        If a job that `replaces` the result fails, the old one is hidden, since it would pass for the new.
        """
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
                job(progress)
                self._status.value = "Stopped early." if progress.cancelled else "Done."
            except Exception as error:
                stopped = progress.cancelled and isinstance(error, CopykitError)
                self._status.value = "Stopped before there was a new result." if stopped else ""
                self._tell(None if stopped else error, replaces)
            finally:
                self._lock.release()
                self._set_busy(self._lock.locked())

        progress = self._progress = Progress(on_step)
        self._tell(None)
        self._next_update, self._bar.value, self._status.value = 0, 0, "Starting…"
        self._set_busy(True)
        # ipykernel finds a message's cell through context variables, which a plain thread lacks.
        self._thread = threading.Thread(target=for_a_thread(work), daemon=True)
        self._thread.start()
        return self

    def _tell(self, error: Exception | None, hides: bool = True) -> None:
        """Show an error in the panel's own words, or clear the last one."""
        self._error, self._message.value = error, ""
        if error is not None:
            words = (
                self._worded(str(error))
                if isinstance(error, CopykitError)
                else f"{type(error).__name__}: {error}"
            )
            classes = "copykit-error mathjax_ignore tex2jax_ignore"
            self._message.value = f'<p class="{classes}" role="alert">{escape(words)}</p>'
        show(self._results, error is None or not hides)
        show(self._reopen, error is not None and hides and self._script is not None)

    def _worded(self, message: str) -> str:
        """`message` with each argument's name replaced by that of its control. Plain words and quotations stay."""
        for argument, control in self._controls.items():
            label, name = f"“{control.description}”", rf"(?<![\w'\"“/-]){argument}"
            message = re.sub(rf"(set|[Pp]ass) {name}(=| to )True", f"tick {label}", message)
            use = r"\b(?!['\"”])" if "_" in argument else r"(?= must| is | names|=)"
            message = re.sub(f"{name}{use}=?", label, message)
        return message

    def _publish(self, result: Any, script: Script) -> None:
        self.result, self._script = result, script
        self._code.value, self._link.value = f"<pre>{escape(self.code)}</pre>", ""

    def _set_busy(self, busy: bool) -> None:
        for each in {*self._starters, *self._followers}:
            each.disabled = (busy and each in self._starters) or (
                self._script is None and each in self._followers
            )
        show(self._cancel, busy)
        show(self._bar, busy)

    def _replace_earlier(self) -> None:
        """Running a cell again stops the jobs of the panels that it made before."""
        request: dict[str, Any] = getattr(get_ipython(), "get_parent", dict)()
        if cell := request.get("metadata", {}).get("cellId"):
            run, earlier = request["header"]["msg_id"], _by_cell.get(cell, [])
            for panel in (panel for its_run, panel in earlier if its_run != run):
                panel.cancel()
            _by_cell[cell] = [*(each for each in earlier if each[0] == run), (run, self)]

    def close(self) -> None:
        if hasattr(self, "_lock"):
            self._progress.cancel()
        super().close()
