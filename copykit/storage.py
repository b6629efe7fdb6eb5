"""Saved results: a zip file of JSON, arrays, tables and estimators, none of which runs code on loading."""

import io
import json
import sqlite3
from importlib import import_module
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from copykit.errors import InputError, listed
from copykit.export import write_whole

FORMAT_VERSION = 2
DAMAGED = (
    "it is damaged, perhaps cut short by a copy that did not finish. Restore it, or delete it to start afresh"
)
MANIFEST = "copykit.json"
_MOST_BYTES = 4_000_000_000

#: What skops may build besides scikit-learn's public estimators: holders of data, and functions of numbers.
_TRUSTED = """
    builtins.object builtins.range collections.OrderedDict functools.partial
    numpy.dtype numpy.asarray numpy.clip numpy.expand_dims
    numpy.linalg.norm numpy.mean pandas.to_datetime pandas.core.tools.datetimes.to_datetime
    scipy.interpolate._bsplines.BSpline sklearn.calibration._CalibratedClassifier
    sklearn.calibration._SigmoidCalibration sklearn.compose._column_transformer.make_column_selector
    sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor
    sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace
    sklearn.metrics.pairwise.euclidean_distances sklearn.metrics.pairwise.rbf_kernel
    sklearn.neighbors._ball_tree.BallTree sklearn.neighbors._kd_tree.KDTree sklearn.tree._tree.Tree
    sklearn.utils._bunch.Bunch sklearn.utils.validation.check_array
    catboost.core.CatBoostClassifier lightgbm.basic.Booster
    lightgbm.sklearn.LGBMClassifier xgboost.core.Booster xgboost.sklearn.XGBClassifier
    copykit.portfolio.classifiers.ShrinkingQDA copykit.portfolio.pairwise_svm.PairwiseSVM
""".split()  # noqa: SIM905
_TRUSTED_MODULES = """
    sklearn.feature_selection._univariate_selection sklearn.gaussian_process.kernels sklearn.metrics._dist_metrics
    sklearn.feature_selection._mutual_info sklearn.metrics._classification sklearn.metrics._ranking
    sklearn.metrics._scorer sklearn.utils._metadata_requests sklearn.model_selection._split
    sklearn.neural_network._stochastic_optimizers
""".split()  # noqa: SIM905
_SKOPS_NONE = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": "null"}


class Saved(NamedTuple):
    """`facts` are JSON's values. `parts` are arrays, tables, and estimators as bytes."""

    kind: str
    facts: dict[str, Any]
    parts: dict[str, Any]
    version: int = FORMAT_VERSION

    def to_bytes(self) -> bytes:
        libraries = {name: version(name) for name in ("copykit", "scikit-learn")}
        manifest = {
            "version": FORMAT_VERSION,
            "kind": self.kind,
            "facts": self.facts | {"libraries": libraries},
        }
        with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest, indent=1, default=lambda value: value.tolist()))
            for name, part in self.parts.items():
                if isinstance(part, np.ndarray):
                    np.save(content := io.BytesIO(), part, allow_pickle=False)
                    archive.writestr(f"{name}.npy", content.getvalue())
                elif isinstance(part, pd.DataFrame):
                    archive.writestr(f"{name}.arrow", frame_bytes(part))
                elif part is not None:
                    archive.writestr(f"{name}.skops", part)
        return buffer.getvalue()

    def write(self, path: str | Path) -> Path:
        return write_whole(path, self.to_bytes())

    @classmethod
    def read(cls, source: str | Path | bytes) -> "Saved":
        path = "a stored result" if isinstance(source, bytes) else source
        readers: dict[str, Any] = {
            ".npy": lambda content: np.load(io.BytesIO(content)),
            ".arrow": frame_from,
            ".skops": bytes,
        }
        try:
            with ZipFile(
                io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser()
            ) as archive:
                if sum(each.file_size for each in archive.infolist()) > _MOST_BYTES:
                    raise InputError(f"it unpacks to more than {_MOST_BYTES:,} bytes, which is the limit.")
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["version"] not in range(1, FORMAT_VERSION + 1):
                    raise InputError(f"its format version is {manifest['version']!r}. Upgrade copykit.")
                names = [Path(name) for name in archive.namelist() if name != MANIFEST]
                parts = {name.stem: readers[name.suffix](archive.read(name.name)) for name in names}
                return cls(manifest["kind"], manifest["facts"], parts, manifest["version"])
        except InputError as error:
            raise InputError(f"Cannot load {path}: {error}") from None
        except OSError as error:
            raise InputError(f"Cannot load {path}: {error.strerror or error}.") from None
        except Exception as error:
            cause = "" if isinstance(error, BadZipFile | KeyError) else f" ({error})"
            raise InputError(
                f"Cannot load {path}: it is damaged, or was not saved by copykit{cause}."
            ) from None


def claim_database(database: sqlite3.Connection, kind: bytes, versions: list[list[str]]) -> None:
    """Make sure that a database is whole and of the right kind, and bring it to the latest format version.

    `versions` holds the statements that lead to each version, from an empty database on.
    """
    application = int.from_bytes(kind)

    def pragma(name: str) -> Any:
        return database.execute(f"PRAGMA {name}").fetchone()

    database.execute("BEGIN EXCLUSIVE")
    empty = not database.execute("SELECT name FROM sqlite_master").fetchall()
    found_version = 0 if empty else pragma("user_version")[0]
    if not empty and pragma("application_id")[0] != application:
        raise sqlite3.DatabaseError("it is a database of another kind. Name another file")
    if found_version > len(versions):
        raise sqlite3.DatabaseError(f"its format version is {found_version}. Upgrade copykit")
    # SQLite reads a missing part of its last page as zeros.
    size = Path(pragma("database_list")[2]).stat().st_size
    if not empty and size < pragma("page_count")[0] * pragma("page_size")[0]:
        raise sqlite3.DatabaseError(DAMAGED)
    if found_version < len(versions):
        marks = [f"PRAGMA application_id = {application}", f"PRAGMA user_version = {len(versions)}"]
        for statement in [*chain(*versions[found_version:]), *marks]:
            database.execute(statement)
    database.execute("COMMIT")


def frame_bytes(table: pd.DataFrame) -> bytes:
    """A table in Arrow's file format, with what that would forget: names that are no text, and object columns."""
    arrow = pa.Table.from_pandas(table.set_axis(list(map(str, range(table.shape[1]))), axis=1))
    own = {"columns": table.columns.tolist(), "objects": [dtype == np.object_ for dtype in table.dtypes]}
    arrow = arrow.replace_schema_metadata(arrow.schema.metadata | {b"copykit": json.dumps(own)})
    with pa.ipc.new_file(sink := pa.BufferOutputStream(), arrow.schema) as writer:
        writer.write_table(arrow)
    return sink.getvalue().to_pybytes()


def frame_from(content: bytes) -> pd.DataFrame:
    arrow = pa.ipc.open_file(content).read_all()
    arrow.validate(full=True)
    table, own = arrow.to_pandas(), json.loads(arrow.schema.metadata[b"copykit"])
    for name in table.columns[own["objects"]]:
        table[name] = table[name].astype(object).where(table[name].notna(), np.nan)
    return table.set_axis(own["columns"], axis=1)


def estimator_bytes(estimator: Any) -> bytes:
    """`estimator` in skops' format, provided that `estimator_from` will take it back."""
    from skops import io as skops  # slow to import

    try:
        foreign = _foreign(skops.get_untrusted_types(data=(content := skops.dumps(estimator))))
    except Exception as error:
        raise InputError(f"This estimator cannot be saved safely. {type(error).__name__}: {error}") from None
    if foreign:
        raise InputError(
            f"This estimator cannot be saved safely: loading it would have to trust {listed(foreign)}. "
            "Use scikit-learn's own parts, or pickle it yourself."
        )
    return content


class UntrustedError(InputError):
    """Loading would run code that the file names."""


def estimator_from(content: bytes, *, trust_all: bool = False) -> Any:
    from skops import io as skops

    named = skops.get_untrusted_types(data=content)
    if (foreign := _foreign(named)) and not trust_all:
        raise UntrustedError(f"it names code that copykit does not know to be safe: {listed(foreign)}.")
    return skops.loads(content, trusted=named)


def without_distributions(content: bytes) -> bytes:
    """A skops file without SciPy's distributions, such as a RandomizedSearchCV keeps.

    No prediction needs one, and loading one would run Python text from the file.
    """

    def dropped(node: dict[str, Any]) -> dict[str, Any]:
        return _SKOPS_NONE if str(node.get("__module__")).startswith("scipy.stats.") else node

    with ZipFile(io.BytesIO(content)) as old, ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(part, object_hook=dropped)) if name == "schema.json" else part
            )
    return buffer.getvalue()


def _foreign(names: list[str]) -> list[str]:
    def trusted(name: str) -> bool:
        """A module vouches for what it defines, and not for what it imports."""
        module, _, member = name.rpartition(".")
        if module in _TRUSTED_MODULES:
            return getattr(getattr(import_module(module), member, None), "__module__", None) == module
        return name in _TRUSTED

    return [name for name in names if not trusted(name)]
