"""A suite of datasets, and its published form: a folder of CSV files and a manifest."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.display import Result
from copykit._core.errors import InputError
from copykit._core.files import write_whole
from copykit._core.progress import Progress
from copykit.classifiers import NAMED, Classifier, introduced, make_classifier, name_of
from copykit.evolve import Evolved
from copykit.evolve.contest import CandidateScores, Contest
from copykit.evolve.dataset import draws_of, shape_settings
from copykit.evolve.distribution import Distribution
from copykit.evolve.reasons import Reason
from copykit.evolve.run import Run
from copykit.evolve.saving import Unsaved
from copykit.io.writing import csv_text
from copykit.studies.runner import Trial, running
from copykit.studies.suite_trials import check

#: Each dataset has at least this gap, and any two differ by this much in some named classifier's accuracy.
LEAST_GAP, LEAST_DIFFERENCE = 0.15, 0.1
MANIFEST, FORMAT_VERSION = "manifest.json", 1
#: The files have so many decimals, which rounding errors of other machines do not reach.
_DECIMALS = 9


def reason_of(member: dict[str, Any]) -> Reason:
    return Reason(**member["reason"] | {"remedies": pd.Series(member["reason"]["remedies"], dtype=float)})


@dataclass(frozen=True, repr=False, eq=False)
class Suite(Result):
    """A sequence of `Evolved` on which one classifier loses, the widest gap first.

    Attributes
    ----------
    reasons : list of Reason
        For each dataset, the traits that its gap needs and the remedies that close it.
    accuracies : DataFrame
        By dataset, the checked accuracy of the classifier and of each named one.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    members: list[dict[str, Any]]
    settings: dict[str, Any]
    seed: int
    cancelled: bool
    classifier: Classifier

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Evolved]:
        return iter(self._datasets)

    def __getitem__(self, k: int) -> Evolved:
        return self._datasets[k]

    @cached_property
    def _datasets(self) -> list[Evolved]:
        return list(map(self._evolved, self.members))

    def _evolved(self, member: dict[str, Any]) -> Evolved:
        draws, seed = draws_of(self.settings), member["seed"]
        contest = Contest((member["winner"], self.classifier), draws.mixture.k)
        chance = draws.mixture.shares.max()
        settings = {
            key: value for key, value in self.settings.items() if key not in ("classifier", "n_datasets")
        }
        settings |= {"favor": member["winner"], "against": name_of(self.classifier), "target_gap": 1 - chance}
        origin = Distribution(
            contest, draws, settings := settings | {"algorithm": "nsga2", "population": 100}
        )
        genes = draws.mixture.genes_of(member["parameters"])
        checks = pd.DataFrame(member["draws"], contest.names)
        standing = CandidateScores.of(checks.mean(axis=1).to_numpy()[:, None], np.array([chance]))
        history = pd.DataFrame({"stage": "suite", "best_gap": standing.gap, "mean_gap": standing.gap})
        run = Run(origin, genes[None], standing, 0, history.rename_axis("generation"), False, settings, seed)
        X, y = origin.draw(genes, draws.n, np.random.default_rng(seed))
        return Evolved(
            X.round(_DECIMALS),
            y,
            checks.rename_axis("classifier"),
            float(chance),
            0,
            run,
            member["unconverged"],
        )

    @property
    def _index(self) -> pd.Index:
        return pd.RangeIndex(len(self), name="dataset")

    @property
    def reasons(self) -> list[Reason]:
        return list(map(reason_of, self.members))

    @property
    def accuracies(self) -> pd.DataFrame:
        return pd.DataFrame([member["accuracies"] for member in self.members], self._index)

    def to_frame(self) -> pd.DataFrame:
        """A row for each dataset: the best named classifier, the gap, the traits that it needs and what closes it."""
        rows = [
            (member["winner"], member["gap"], "; ".join(reason.traits), "; ".join(reason.cures))
            for member, reason in zip(self.members, self.reasons, strict=True)
        ]
        return pd.DataFrame(rows, self._index, ["winner", "gap", "needs", "closed_by"])

    def score(
        self, classifier: Classifier, *, n_jobs: int | None = None, progress: Progress | bool = True
    ) -> pd.DataFrame:
        """Score another classifier on the very draws that checked each dataset.

        Parameters
        ----------
        classifier : str or estimator
            A named classifier, or a scikit-learn one.
        n_jobs : int, optional
            Datasets to score at once. None uses every core, or the joblib backend that is active.
        progress : bool or Progress, default=True
            Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

        Returns
        -------
        DataFrame
            By dataset: its `accuracy`, that of the `best_named` classifier, and the `gap` by which it trails that.
        """
        players, mixture = [make_classifier(classifier)], draws_of(self.settings).mixture
        jobs = (
            partial(check, players, self.settings, mixture.genes_of(each["parameters"]), each["seed"])
            for each in self.members
        )
        with running(None, n_jobs, progress) as runner:
            rows = [
                each.row if each else {}
                for each in runner.run([Trial(str(k), {}, {}, job) for k, job in enumerate(jobs)], "Scoring")
            ]
        if errors := [row["error"] for row in rows if row.get("error")]:
            raise InputError(errors[0])
        table = pd.DataFrame({"accuracy": [np.mean(row.get("checks", np.nan)) for row in rows]}, self._index)
        table["best_named"] = [member["accuracies"][member["winner"]] for member in self.members]
        return table.assign(gap=table["best_named"] - table["accuracy"].clip(lower=mixture.shares.max()))

    def files(self, prefix: str = "") -> dict[str, bytes]:
        """The published form, by file name. The manifest comes last."""
        tables = {f"{prefix}{k:02}.csv": csv_text(each.to_frame()).encode() for k, each in enumerate(self)}
        datasets = [
            {"file": name, "sha256": _digest(content), "summary": " ".join(reason.summary())} | member
            for (name, content), reason, member in zip(
                tables.items(), self.reasons, self.members, strict=True
            )
        ]
        manifest = {
            "version": FORMAT_VERSION,
            "libraries": {name: version(name) for name in ("copykit", "numpy", "scikit-learn")},
        }
        manifest |= {
            "settings": self.settings,
            "seed": self.seed,
            "cancelled": self.cancelled,
            "datasets": datasets,
        }
        # A list of numbers takes one line.
        text = re.sub(
            r"\[\n[-+\d.e,\s]+\]",
            lambda found: json.dumps(json.loads(found[0])),
            json.dumps(manifest, indent=1),
        )
        return tables | {prefix + MANIFEST: f"{text}\n".encode()}

    def save(self, folder: str | Path) -> Path:
        """Write a CSV file for each dataset, and the manifest from which `ck.load` makes them again.

        Parameters
        ----------
        folder : str or path
            It must be new, empty, or hold an earlier suite, which is replaced.

        Returns
        -------
        Path
            The folder.
        """
        place, files = Path(folder).expanduser(), self.files()
        earlier = (
            [f"{k:02}.csv" for k in range(len(load_suite(place, verify=False)))]
            if (place / MANIFEST).exists()
            else []
        )
        if clashes := [
            name for name in files if name not in (*earlier, MANIFEST) and (place / name).exists()
        ]:
            raise InputError(
                f"{place / clashes[0]} is there already, and is no part of a suite. Choose another folder."
            )
        try:
            place.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {folder}: {error.strerror}.") from None
        for name, content in files.items():
            write_whole(place / name, content)
        for name in set(earlier) - set(files):
            (place / name).unlink(missing_ok=True)
        return Path(folder)

    @property
    def cautions(self) -> list[str]:
        name, wanted, said = self.settings["classifier"], self.settings["n_datasets"], []
        if self.cancelled:
            said.append(f"The run was stopped after {len(self)} of {wanted} datasets.")
        elif len(self) < wanted:
            said.append(
                f"Only {len(self)} of {wanted} datasets were found with a gap of {LEAST_GAP} that differ enough. More "
                f"effort may find others, so this does not show that {name} has no other weakness."
            )
        if n_unconverged := sum(name in member["unconverged"] for member in self.members):
            said.append(
                f"On {n_unconverged} of them {name} did not converge, so its limit on iterations may be the cause."
            )
        return said

    def summary(self) -> list[str]:
        name, gaps = self.settings["classifier"], [member["gap"] for member in self.members]
        if not gaps:
            return [f"No dataset was found on which {name} trails a named classifier by {LEAST_GAP}."]

        def counts(lists: list[list[str]]) -> str:
            return "; ".join(
                f"{text} ({n})" for text, n in Counter(each for own in lists for each in own).most_common()
            )

        where = (
            f"{len(self)} datasets, by gaps of {min(gaps):.2f} to {max(gaps):.2f}"
            if len(self) > 1
            else f"one dataset, by a gap of {gaps[0]:.2f}"
        )
        return [
            f"The classifier {introduced(name)} loses to the best named classifier on {where}.",
            f"The losses need: {counts([each.traits for each in self.reasons])}.",
            f"They are closed by: {counts([each.cures or ['no remedy that was tried'] for each in self.reasons])}.",
        ]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def load_suite(path: Path, *, verify: bool = True) -> Suite:
    """From a manifest or its folder. The data are made again, and must match their hashes."""
    file = path / MANIFEST if path.is_dir() else path
    try:
        manifest = json.loads(file.read_bytes())
        if manifest["version"] != FORMAT_VERSION:
            raise InputError(f"Its format version is {manifest['version']!r}. Upgrade copykit.")
        settings, datasets = manifest["settings"], manifest["datasets"]
        shape = settings["n_samples"], settings["n_features"], settings.get("class_shares")
        shape_settings(settings, *shape, settings.get("table_traits", ()))
        members = [
            {key: each[key] for key in each if key not in ("file", "sha256", "summary")} for each in datasets
        ]
        name = settings["classifier"]
        suite = Suite(
            members,
            settings,
            manifest["seed"],
            manifest["cancelled"],
            name if name in NAMED else Unsaved(name),
        )
        for each, content in zip(datasets if verify else [], suite.files().values(), strict=False):
            if _digest(content) != each["sha256"]:
                raise InputError(
                    f"Its parameters do not give {each['file']} again. The manifest was edited, or needs numpy "
                    f"{manifest['libraries']['numpy']}. The CSV files can still be read."
                )
    except InputError as error:
        raise InputError(f"Cannot load {file}. {error}") from None
    except OSError as error:
        raise InputError(f"Cannot load {file}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot load {file}: it is no suite's manifest ({type(error).__name__}: {error})."
        ) from None
    return suite
