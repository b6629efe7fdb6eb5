"""The lessons, put where a user can work on them."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from copykit._core.errors import InputError
from copykit._core.files import shipped

_MOST_UPLOADED = 100 * 2**20


def place_lessons(folder: Path) -> list[Path]:
    """Copy each lesson that `folder` lacks. A file that is there already is never touched."""
    lessons = sorted(shipped("notebooks").glob("*.ipynb"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for lesson in lessons:
            with suppress(FileExistsError), (folder / lesson.name).open("xb") as file:
                file.write(lesson.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot put the lessons in {folder}: {error.strerror}.") from None
    return [folder / lesson.name for lesson in lessons]


def open_lab(folder: Path, options: Sequence[str] = ()) -> None:
    """Turn this process into JupyterLab, in `folder` and on the first lesson. `options` are JupyterLab's."""
    first = place_lessons(folder)[0]
    settings = [
        f"--LabApp.default_url=/lab/tree/{first.name}",
        # Past the server's own limit of 10 MiB, an upload vanishes without a word.
        f"--ServerApp.tornado_settings={ {'websocket_max_message_size': _MOST_UPLOADED} }",
    ]
    # The stock kernel runs whichever `python` comes first on the path.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-P", "-m", "jupyterlab", *settings, *options]
    environment = os.environ | {"PATH": path}
    if os.name != "posix":  # there, exec starts a second process and returns to the shell
        raise SystemExit(subprocess.call(command, cwd=folder, env=environment))
    # This process becomes JupyterLab, so that whatever stops the one stops the other.
    os.chdir(folder)
    os.execve(sys.executable, command, environment)
