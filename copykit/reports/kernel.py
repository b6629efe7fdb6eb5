"""Running a notebook in a kernel of its own."""

import logging
import sys
import threading
import time
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from copykit._core import errors
from copykit._core.errors import ReportError
from copykit._core.progress import Progress


def execute(
    notebook: NotebookNode, parameters: dict[str, Any], variables: dict[str, str], shown: Progress | bool
) -> NotebookNode:
    progress = shown if isinstance(shown, Progress) else Progress()
    # Kernel specs expand $NAME, hence the doubling.
    spec = KernelSpec(
        argv=[
            sys.executable,
            "-P",
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
            # The user's modules come last, so that none hides a library. A search's workers inherit this path.
            "--IPKernelApp.exec_lines=import os, sys; sys.path.append(os.getcwd())",
            "--log-level=CRITICAL",  # shutting down interrupts the kernel, which logs that as an error
        ],
        env={name: value.replace("$", "$$") for name, value in variables.items()},
        language="python",
    )

    class ThisPython(AsyncKernelManager):
        """Starts the running interpreter, whichever kernels the machine has registered."""

        kernel_spec = property(lambda self: spec)

        def client(self, **options: Any) -> Any:
            """Called once the kernel has been launched."""
            threading.Thread(target=_end_if_cancelled, args=[self.provisioner, progress], daemon=True).start()
            return super().client(**options)

    quiet = logging.getLogger("papermill")
    quiet.addHandler(logging.NullHandler())
    try:
        done = papermill.execute_notebook(
            notebook,
            None,
            parameters,
            progress_bar=shown is True
            and sys.stderr.isatty()
            and {"desc": "Writing the report", "leave": False},
            kernel_manager_class=ThisPython,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        on_purpose = hasattr(errors, error.ename)
        raise ReportError(error.evalue if on_purpose else f"{error.ename}: {error.evalue}") from None
    except RuntimeError as error:  # how a kernel's death is told, at its start or later
        if progress.cancelled:
            raise ReportError("The report was cancelled.") from None
        if not isinstance(error, DeadKernelError):
            raise
        raise ReportError("The report's Python process died. It may have run out of memory.") from None
    done.metadata.papermill.pop("input_path", None)
    return done


def _end_if_cancelled(provisioner: Any, progress: Progress) -> None:
    while (process := provisioner.process) and process.poll() is None:
        if progress.cancelled:
            process.kill()
        time.sleep(0.1)
