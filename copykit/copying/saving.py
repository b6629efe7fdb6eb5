"""A copy's parts, to and from a saved file or to ONNX. Neither the original nor any real row is among them."""

import warnings
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

from copykit._core.errors import CopykitWarning, InputError
from copykit._core.muting import muted
from copykit._core.threads import steady
from copykit.blackbox import BlackBox, Model, Replayed
from copykit.blackbox.calling import Caller
from copykit.blackbox.tensors import OnnxModel
from copykit.copying.curve import Curve
from copykit.copying.score import Score
from copykit.copying.training import predict_rows, train
from copykit.io.estimators import UntrustedError, estimator_bytes, estimator_from
from copykit.io.saved import Saved
from copykit.samplers import SAMPLERS, Queries
from copykit.samplers.base import LostSampler
from copykit.samplers.registry import name_of_sampler
from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.population import Population, Teacher
from copykit.samplers.surrogates.reference import Reference
from copykit.samplers.surrogates.thresholds import clear_thresholds
from copykit.space import FeatureSpace, embed, model_input

_WITNESSES = 1_000
_ONNX_CHECKS, _LEAST_AGREEMENT = 2_000, 0.995


def pack(copy: Any) -> Saved:
    """The surrogates are left out, but for the weight of each: the queries fit them again when they are needed."""
    queries, named = copy.queries.public(), isinstance(copy.into, str)
    facts = {
        "space": queries.space.to_json(),
        "family": copy.family,
        "into": copy.into if named else None,
        "candidates": None if copy.candidates is None else copy.candidates.reset_index().to_dict("list"),
        "settings": copy.settings,
        "n_streamed": copy.n_streamed,
        "n_withheld": queries.n_withheld,
        "replayed": queries.replayed,
        "seed": copy.seed,
        "query_settings": queries.settings,
        "sampler": name_of_sampler(queries.sampler),
        "rounds": [
            {"n_queries": n, "weights": committee.weights, "trust": committee.shares}
            | {"leanings": population.leanings, "shares": population.shares}
            for committee, population, n in queries.teachers
        ],
        "curve": copy.curve and {
            "settings": copy.curve.settings,
            "checks": [
                {"n_queries": n, "original": score.original_labels, "copy": score.copy_labels}
                | {"synthetic": score.synthetic, "unseen": score.unseen_classes}
                for n, score in copy.curve.scores.items()
            ],
        },
    }  # fmt: skip
    parts = {
        "model": estimator_bytes(copy.model),
        "into": None if named else estimator_bytes(clone(copy.into)),
        "points": queries.points,
        "labels": np.array(queries.y.tolist()),
        "kept": queries.kept,
        "witnessed": np.array(copy.predict(_witnesses(queries)).tolist()),
    }
    return Saved("copy", facts, parts | (queries.reference.parts() if queries.reference else {}))


def unpack(saved: Saved, box: Model) -> dict[str, Any]:
    """The fields of the copy."""
    facts, queries = saved.facts, _queries(saved)
    with muted(InconsistentVersionWarning):
        into = facts["into"] or estimator_from(saved.parts["into"])
        model = _model(saved, queries)
    if model is not None and saved.version == 1 and "encode" in model.named_steps and queries.teachers:
        # Its boosted surrogate learnt from these vectors, and has thresholds on their commonest values.
        clear_thresholds(model[-1], embed(queries.space, saved.parts["points"], np.float32))
    candidates = facts["candidates"] and pd.DataFrame(facts["candidates"])
    fields = {
        "model": model,
        "family": facts["family"],
        "candidates": None if candidates is None else candidates.set_index(candidates.columns[0]).iloc[:, 0],
        "queries": queries,
        "box": BlackBox.of(absent_original if box is None else box),
        "into": into,
        "settings": facts["settings"],
        "curve": facts["curve"] and _curve(facts["curve"], queries.seed),
        "n_streamed": facts["n_streamed"],
    }
    if model is None:
        warnings.warn(
            f"This copy was saved with scikit-learn {facts['libraries']['scikit-learn']}, whose model does not work "
            "in this version. It has been fitted again on its queries, so evaluate it afresh.",
            CopykitWarning,
            stacklevel=4,
        )
        settings = {key: value for key, value in facts["settings"].items() if key != "max_error"}
        fields |= train(queries, into)._asdict() | {"curve": None, "n_streamed": 0, "settings": settings}
    return fields


def _model(saved: Saved, queries: Queries) -> Pipeline:
    """The saved model, or None if another scikit-learn does not give the answers that it gave."""
    if saved.facts["libraries"]["scikit-learn"] == version("scikit-learn"):
        return estimator_from(saved.parts["model"])
    space = queries.space.without(queries.settings.get("without", []))
    try:
        model = estimator_from(saved.parts["model"])
        with steady():
            answers = model.predict(model_input(space, space.conform(_witnesses(queries))))
    except UntrustedError:
        raise
    except Exception:
        return None
    return (
        model if np.mean(answers == saved.parts["witnessed"]) >= 0.99 else None
    )  # queries crowd the boundary


def _queries(saved: Saved) -> Queries:
    facts, parts = saved.facts, saved.parts
    space, settings = FeatureSpace.from_json(facts["space"]), facts["query_settings"]
    reference = Reference.restore(space, settings["reference_rows"], parts) if "stand_ins" in parts else None
    teachers = tuple(
        Teacher(
            Committee(weights=_one_kernel(each["weights"]), shares=_one_kernel(each["trust"])),
            Population(space, reference, np.array(each["leanings"]), np.array(each["shares"])),
            each["n_queries"],
        )
        for each in facts["rounds"]
    )
    sampler = SAMPLERS.get(facts["sampler"], LostSampler())
    points, y = parts["points"], pd.Series(parts["labels"], name="label")
    return Queries(
        points,
        y,
        parts["kept"],
        np.zeros(len(y), dtype=bool),
        space,
        settings,
        facts["seed"],
        sampler,
        reference,
        teachers,
        replayed=Replayed(*facts.get("replayed", ())),
        n_withheld=facts.get("n_withheld", 0),
    )


def _one_kernel(by_surrogate: dict[str, float]) -> dict[str, float]:
    """Files of versions 1 and 2 may name a second kernel. The smooth one takes over its part in later fits."""
    merged = dict(by_surrogate)
    merged["smooth_kernel"] += merged.pop("local_kernel", 0)
    return merged


def _witnesses(queries: Queries) -> pd.DataFrame:
    """Rows whose answers show whether a saved model still works."""
    return queries.X.tail(_WITNESSES) if len(queries.X) else queries.space.sample(_WITNESSES, random_state=0)


def _curve(stored: dict[str, Any], seed: int) -> Curve:
    def score(check: dict[str, Any]) -> Score:
        labels = np.array(check["original"]), np.array(check["copy"])
        return Score(
            pd.DataFrame(), *labels, None, check["synthetic"], check["unseen"], {"left_out": 0}, seed
        )

    return Curve({check["n_queries"]: score(check) for check in stored["checks"]}, stored["settings"], seed)


def absent_original(rows: pd.DataFrame) -> None:
    """Takes the place of the original in a file or a pickle."""
    raise InputError(
        "A saved or pickled copy holds nothing of its original. To ask that, use ck.load(path, box=the_original)."
    )


@steady()
def checked_onnx(model: Pipeline, space: FeatureSpace) -> bytes:
    """`model` in ONNX, once onnxruntime has been seen to answer as scikit-learn does."""
    from copykit.io.onnx_export import onnx_bytes  # it needs an extra

    content, rows = onnx_bytes(model, space), space.sample(_ONNX_CHECKS, random_state=0)
    agreement = np.mean(Caller(OnnxModel(content), False).ask(rows) == predict_rows(model, space, rows))
    if agreement < _LEAST_AGREEMENT:
        raise InputError(
            f"In ONNX this copy would give other answers on {1 - agreement:.1%} of rows. Use save."
        )
    return content
