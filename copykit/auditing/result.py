"""The findings of a diagnosis, together."""

from dataclasses import dataclass
from typing import Any

from copykit._core.display import Result
from copykit.auditing.challenge import Challenge
from copykit.auditing.complexity import Complexity
from copykit.auditing.disagreement import Disagreements
from copykit.auditing.fairness import Groups
from copykit.auditing.findings import INCONCLUSIVE, NONE, Finding, Verdicts, gravest_first
from copykit.auditing.flipping import Flips
from copykit.auditing.kind import Kind
from copykit.auditing.omission import Omission
from copykit.auditing.overrides import Overrides
from copykit.auditing.proxies import Proxies
from copykit.auditing.reliance import Reliance
from copykit.auditing.steadiness import Steadiness
from copykit.blackbox import LOST, Replayed
from copykit.copying.copy import Copy
from copykit.copying.score import Score
from copykit.space.groups import LEAST_ROWS


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Verdicts):
    """What is wrong with a model, and the evidence. A part that lacked its input, or was cancelled, is None.

    Attributes
    ----------
    findings : DataFrame
        A row for each question, the gravest first: its `topic`, `subject`, `verdict` and `text`. The verdict is
        "found", "none" or "inconclusive".
    overrides : sequence of Override
        The short rules that force an answer.
    groups, flips, proxies : result or None
        The groups' rates, the answers that change with the group alone, and the features that stand in for it.
    reliance, steadiness, boundary, complexity, omission, disagreements, challenge : result or None
        Each has sentences and `to_frame()`.
    kind : str or None
        "linear", "axis-aligned", "smooth" or "local".
    copy : Copy
        The copy that proposed the findings. It learnt from none of the rows that score it.
    score : Score
        Its fidelity.
    spent : dict of str and int
        Queries by purpose.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    copy: Copy
    score: Score
    overrides: Overrides
    reliance: Reliance
    steadiness: Steadiness
    groups: Groups | None
    flips: Flips | None
    proxies: Proxies | None
    #: For each group column, the features that it is read from, or None if it was given by its values.
    group_features: dict[str, list[int] | None]
    spent: dict[str, int]
    replayed: Replayed
    settings: dict[str, Any]
    seed: int
    cancelled: bool
    boundary: Kind | None = None
    complexity: Complexity | None = None
    omission: Omission | None = None
    disagreements: Disagreements | None = None
    challenge: Challenge | None = None

    @property
    def kind(self) -> str | None:
        """One of "linear", "axis-aligned", "smooth" or "local", or None when the evidence does not say."""
        return self.boundary.name if self.boundary else None

    def verdicts(self) -> list[Finding]:
        """The rows of `findings`."""
        parts = [self.overrides, self.flips, self.groups, self.proxies, self.steadiness, self.challenge]
        found = [finding for part in parts if part is not None for finding in part.findings()]
        if not self.group_features:
            text = "No groups were compared. To compare them on real rows, name the columns that define them as group."
            found.append(Finding("disparity", "any", INCONCLUSIVE, text))
        for name, features in self.group_features.items():
            found += _unflipped(name, features, self.flips)
        withheld = self.groups.withheld if self.groups else {}
        return gravest_first(
            each.but(f"some groups have fewer than {LEAST_ROWS} rows. More rows would settle it.")
            if each.by_group and withheld.get(each.subject)
            else each
            for each in found
        )

    @property
    def cautions(self) -> list[str]:
        parts = [self.steadiness, self.copy, self.score, self.groups]
        said = list(dict.fromkeys(caution for part in parts if part for caution in part.cautions))
        if self.cancelled:
            said.append("The run was stopped early, so most questions were left open.")
        if lost := self.spent.get(LOST):
            said.append(
                f"Requests for {lost:,} rows got no answer and count against the budget, so the findings rest on "
                "fewer answers than planned."
            )
        return said

    def sections(self) -> dict[str, list[str]]:
        """The sentences that describe the model and its copy, under their headings."""

        def said(*parts: Result | None) -> list[str]:
            return [sentence for part in parts if part for sentence in part.summary()]

        sections = {
            "What it relies on": said(self.reliance, self.omission),
            "What kind of model it is": said(self.boundary)[:1] + said(self.complexity),
            "The copy": [self.score.summary()[0], *said(self.disagreements), *self.replayed.summary()],
        }
        return {title: sentences for title, sentences in sections.items() if sentences}


def _unflipped(name: str, features: list[int] | None, flips: Flips | None) -> list[Finding]:
    """The verdict on the direct use of a group column, if it was not changed."""
    if features is None:
        verdict, text = INCONCLUSIVE, f"{name} was given as values. Name an input of the model as group."
    elif not features:
        verdict, text = NONE, f"The model does not take {name}. Other features may stand in for it."
    else:
        verdict = INCONCLUSIVE
        text = f"{name} was not changed, since it has only one group that may be shown."
    return [] if flips and name in flips.columns else [Finding("direct_use", name, verdict, text)]
