"""The assignments, graded by nbgrader itself."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.test_teaching import NOTEBOOKS

#: For each assignment, a plausible mistake in each of its three exercises.
MISTAKES = {
    "copying": {
        "np.mean(copy[original == label] != label)": "np.mean(copy != original)",
        "range(15)": "range(8)",
        "n_queries=box.left,": 'n_queries=box.left, sampler=\\"uniform\\", into=\\"tree\\",',
    },
    "auditing": {
        "!= answers).any()": "!= answers).mean() > 0.2 and name != 'f'",
        "approved[group == name].mean()": "(approved & (group == name)).mean()",
        "np.log(risk) / np.log(1 - error)": "2.5 / error",
    },
    "evolving": {
        "first - max(second, np.bincount(y).max() / len(y))": "first - second",
        "X[:, 0] * X[:, 1] > 0": "X[:, 0] + X[:, 1] > 0",
        ").y": ").y * 0 + (X[:, 0] > 0)",
    },
}
#: Other right answers: one that draws a progress bar, one that compares with "yes", and one that names the groups.
ALTERNATIVES = {
    "for name in X:": "from tqdm import tqdm\\n    for name in tqdm(X.columns):",
    "answers, used = box.predict(X),": "answers, used = box.predict(X) == 'yes',",
    "box.predict(shuffled) != answers": "(box.predict(shuffled) == 'yes') != answers",
    "in np.unique(group)": "in ['north', 'south']",
}


def test_real_nbgrader_gives_full_marks_to_the_solution_and_none_to_blanks_or_mistakes(tmp_path):
    course = shutil.copytree(NOTEBOOKS / "assignments", tmp_path / "course")
    env = os.environ | {"JUPYTER_DATA_DIR": str(tmp_path), "JUPYTER_CONFIG_DIR": str(tmp_path)}

    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])  # nbgrader runs alembic

    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments]
        done = subprocess.run(command, cwd=course, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    for name, mistakes in MISTAKES.items():
        nbgrader("generate_assignment", name)
        solved, blank = (
            (course / each / name / f"{name}.ipynb").read_text("utf-8") for each in ("source", "release")
        )
        assert "SOLUTION" not in blank and "HIDDEN" not in blank
        wrong = solved  # it also keeps somebody else's id
        for right, mistake in mistakes.items():
            assert wrong.count(right) == 1
            wrong = wrong.replace(right, mistake)
        other = solved.replace('\\"example\\"', '\\"s2\\"')
        for right, alternative in ALTERNATIVES.items() if name == "auditing" else []:
            assert other.count(right) == 1
            other = other.replace(right, alternative)
        for student, text in {
            "s2": other,
            "s1": solved.replace('\\"example\\"', '\\"s1\\"'),
            "blank": blank,
            "wrong": wrong,
        }.items():
            (course / "submitted" / student / name).mkdir(parents=True)
            (course / "submitted" / student / name / f"{name}.ipynb").write_text(text, "utf-8")
        nbgrader("autograde", name)
    nbgrader("export")
    marks = pd.read_csv(course / "grades.csv").pivot(index="student_id", columns="assignment", values="score")
    assert marks.T.to_dict("list") == {
        "blank": [0, 0, 0],
        "s1": [10, 10, 10],
        "s2": [10, 10, 10],
        "wrong": [0, 0, 0],
    }
