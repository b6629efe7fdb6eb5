"""Looking for overrides: ask where the copy is surest, and grow a rule from each lead."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from copykit._core.validation import Label
from copykit.auditing.estimation import RISK
from copykit.auditing.growing import Asking, Evidence, Growth
from copykit.auditing.inquiry import Inquiry
from copykit.auditing.leads import SURPRISE, Lead, find_leads, in_turn, surprises
from copykit.auditing.shuffled import Shuffled
from copykit.copying.rules import Rule
from copykit.space import Points

PURPOSE = "overrides"
#: Of each answer's rows, this share counts as sure.
_SURE = 0.6
#: An answer's rows are asked in proportion to their share to this power, from a pool of so many times as many.
_EVENNESS, _POOL = 0.65, 3
_AT_ONCE = 8
#: Candidates count as equally hostile from these log odds down, and so many of the most hostile are passed over.
_HOSTILE_ODDS, _PASSED_OVER = -4, 2
#: Candidates come from at most so many shuffled rows and at least so many, of which this share get another answer.
_CONTEXTS, _LEAST_CONTEXTS, _AGAINST = 8_000, 200, 0.3
MOST_RULES = 12
#: About what it takes to widen and confirm a rule. No search begins with less.
_QUERIES_FOR_A_RULE = 110
#: Of two rules for one answer, the second is left out if the first covers this much of it.
_SAME = 0.8
#: While queries are left, rules whose queries were this pure are tried again, and so are surprises of so many nats.
_SECOND_LOOKS, _NEARLY_PURE, _MILD_SURPRISE = 2, 0.8, 1.8


@dataclass(eq=False)
class _Search:
    lead: Lead
    growth: Growth
    steps: Asking[Evidence | None]
    questions: np.ndarray


class Hunt:
    """The overrides that are found go into `inquiry.rules`, and `evidence` has that of each."""

    def __init__(self, inquiry: Inquiry, shuffled: Shuffled) -> None:
        self.inquiry, self.shuffled = inquiry, shuffled
        self.evidence: list[Evidence] = []
        #: Where the sure rows stand among the inquiry's points.
        self.sure = np.empty(0, dtype=int)
        #: As many random shuffled rows would meet a rule among the commonest answer's rows as often.
        self.reach = 0.0
        #: Whether the queries ran out before the leads did.
        self.cut_short = True
        #: However many rules are tested, their risks add up to at most 5%.
        self._risks = (RISK / (k * (k + 1)) for k in count(1))
        self._leads: list[Lead] = []
        self._undecided = False
        self._against: dict[Label, Points] = {}
        self._tried: set[bytes] = set()
        #: Rules that failed late, with their leads. Other leads within them would fail alike.
        self._refuted: list[tuple[Rule, Lead]] = []
        #: Rules that held, but were not new.
        self._known: list[Rule] = []

    @property
    def n_unexplained(self) -> int:
        """Sure rows whose answers surprised the copy, and that no rule covers."""
        surprising = self.sure[self.inquiry.surprises[self.sure] > SURPRISE]
        return int(np.sum(~self.inquiry.explained()[surprising]))

    def crowding(self) -> np.ndarray:
        """Where the inquiry's points stand that were not asked for the hunt, and so crowd the boundary."""
        return np.setdiff1d(np.flatnonzero(~np.isnan(self.inquiry.surprises)), self.sure)

    def ask_sure_rows(self, n: int) -> None:
        """Rows on which the copy is sure tell an override from its ordinary mistakes."""
        inquiry, n = self.inquiry, min(n, self.inquiry.left)
        if not n:
            return
        pool = self.shuffled.spread(_POOL * n)
        scores = inquiry.scores(pool)
        answers, margins = scores.argmax(axis=1), pd.Series(np.diff(np.sort(scores, axis=1)[:, -2:])[:, 0])
        sure = np.flatnonzero(
            margins.groupby(answers).rank(method="first", ascending=False, pct=True) <= _SURE
        )
        shares = np.bincount(answers)[answers[sure]] / len(pool)
        turns = pd.Series(sure).groupby(answers[sure]).cumcount().to_numpy()
        chosen = np.sort(np.argsort(turns / shares**_EVENNESS, kind="stable")[:n])
        points = pool[sure[chosen]]
        answered, labels = inquiry.ask_points(points, PURPOSE)
        self.sure = np.r_[self.sure, len(inquiry.labels) + np.arange(len(labels))]
        inquiry.study(points[answered], labels)
        counts = np.bincount(answers[sure[chosen][answered]], minlength=scores.shape[1])
        self.reach += counts[np.bincount(answers).argmax()] / (np.bincount(answers).max() / len(pool))

    def examine(self, n_queries: int) -> None:
        """Follow the leads with at most so many queries. A rule may hide another, so each brings new leads."""
        end, n_rules = self.inquiry.spent + min(n_queries, self.inquiry.left), -1
        while n_rules < (n_rules := len(self.evidence)) and end - self.inquiry.spent > _QUERIES_FOR_A_RULE:
            self._leads = self.leads()
            self.cut_short = not self._follow_leads(end) or self._undecided
        for _ in range(0 if self.cut_short else _SECOND_LOOKS):
            self._leads = self._second_leads()
            self._follow_leads(end)

    def look_further(self, n_queries: int) -> None:
        """Spend so many more queries on second looks, and on the leads that are still open."""
        end = self.inquiry.spent + min(n_queries, self.inquiry.left)
        for _ in range(_SECOND_LOOKS):
            self._leads = in_turn(self._second_leads(), self.leads())
            self._follow_leads(end)

    def _second_leads(self) -> list[Lead]:
        """Rules that failed late, each from another query within it, the purest first. Then the milder surprises."""
        inquiry, retries = self.inquiry, []
        for rule, _ in self._refuted:
            inside = rule.holds(inquiry.points) & ~inquiry.explained()
            agreeing = np.flatnonzero(inside & (inquiry.labels == rule.answer))
            if len(agreeing):
                lead = Lead(
                    inquiry.points[inquiry.rng.choice(agreeing)], rule.answer, tuple(rule.by_position)
                )
                retries.append(((len(agreeing) + 1) / (inside.sum() + 2), lead))
        self._refuted = []
        retries.sort(key=lambda pair: -pair[0])
        return in_turn([lead for purity, lead in retries if purity > _NEARLY_PURE], self.mild_leads())

    def leads(self) -> list[Lead]:
        return find_leads(self.inquiry, self.sure)

    def mild_leads(self) -> list[Lead]:
        return surprises(self.inquiry, self.sure[self.inquiry.surprises[self.sure] > _MILD_SURPRISE])

    def is_new(self, rule: Rule, inside: Points) -> bool:
        """Whether a confirmed rule is worth telling. `inside` are random points that it covers."""
        return not any(
            each.answer == rule.answer and each.holds(inside).mean() > _SAME for each in self.inquiry.rules
        )

    def _follow_leads(self, end: int) -> bool:
        """Whether all were followed before the inquiry had spent `end` queries."""
        inquiry, searches = self.inquiry, list[_Search]()
        while inquiry.left and inquiry.spent < end:
            owed = _QUERIES_FOR_A_RULE * (1 + sum(search.growth.settled for search in searches) / 2)
            may_begin = end - inquiry.spent > owed and len(self.evidence) < MOST_RULES
            while may_begin and len(searches) < _AT_ONCE and (search := self._begin(searches)):
                searches.append(search)
            if not searches:
                return may_begin
            if (replies := self._ask(searches)) is None:
                break
            for search, reply in zip(list(searches), replies, strict=True):
                try:
                    search.questions = search.steps.send(reply)
                except StopIteration as ended:
                    searches.remove(search)
                    self._conclude(search, ended.value)
            searches = self._distinct(searches)
        return False

    def _begin(self, searches: list[_Search]) -> _Search | None:
        """A search from the first lead that is still open, and that none of those under way may come to cover."""
        inquiry = self.inquiry
        known = [*self.inquiry.rules, *self._known, *(rule for rule, _ in self._refuted)]
        for lead in self._leads:
            closed = _name(lead) in self._tried or any(_explains(rule, lead) for rule in known)
            if closed or any(_may_cover(search, lead) for search in searches):
                continue
            self._tried.add(_name(lead))
            unruled = ~inquiry.explained()
            agrees = inquiry.labels[unruled] == lead.answer
            contexts = self._contexts(lead.answer)
            growth = Growth(
                lead.point, inquiry.points[unruled], agrees, self.shuffled, contexts, self._risks, inquiry.rng
            )
            steps = growth.run(lead.suspects)
            if (questions := next(steps, None)) is not None:  # or else earlier queries refute it
                return _Search(lead, growth, steps, questions)
        return None

    def _contexts(self, answer: Label) -> Points:
        """Shuffled rows, without as many of those that get `answer` as leaves enough that do not.

        A rule for an answer that nearly all rows get can only be told from chance on the few others.
        """
        if answer not in self._against:
            rows = self.shuffled.draw(_CONTEXTS, {})
            odds = self.inquiry.odds_of(np.repeat(answer, len(rows)), rows)
            self._against[answer] = rows[
                np.argsort(odds)[: max(int(np.sum(odds < 0) / _AGAINST), _LEAST_CONTEXTS)]
            ]
        return self._against[answer]

    def _ask(self, searches: list[_Search]) -> list[tuple[Points, np.ndarray]] | None:
        """The reply to each search's questions, or None if the queries ran out."""
        inquiry = self.inquiry
        questions = [question for search in searches for question in search.questions]
        answers = np.array([search.lead.answer for search in searches for _ in search.questions])
        sizes = np.array(list(map(len, questions)))
        odds = np.split(inquiry.odds_of(np.repeat(answers, sizes), np.vstack(questions)), sizes.cumsum()[:-1])
        points = np.array([question[_hostile(each)] for question, each in zip(questions, odds, strict=True)])
        answered, labels = inquiry.ask_points(points, PURPOSE)
        if not answered.all():
            return None
        inquiry.study(points, labels, surprising=False)
        cuts = np.cumsum([len(search.questions) for search in searches])[:-1]
        return list(zip(np.split(points, cuts), np.split(labels == answers, cuts), strict=True))

    def _conclude(self, search: _Search, evidence: Evidence | None) -> None:
        conditions, answer = search.growth.conditions, search.lead.answer
        rule = Rule(self.inquiry.space, tuple(conditions[j] for j in sorted(conditions)), answer)
        self._leads[:0] = [Lead(point, answer, (j,)) for point, j in search.growth.other_rules]
        if evidence is None:
            if search.growth.settled and conditions:
                self._refuted.append((rule, search.lead))
            return
        inside = self.shuffled.draw(1_000, conditions)
        if self.inquiry.random and len(np.unique(inside, axis=0)) < 5 * evidence.n_inside:
            self._undecided = True  # its fresh rows were the same few over and over
            return
        if not self.is_new(rule, inside):
            self._known.append(rule)
            return
        self.inquiry.add_rule(rule, inside)
        self.evidence.append(evidence)
        # A rule may have failed only where this one takes precedence.
        for failed, lead in list(self._refuted):
            if failed.answer != answer and failed.holds(inside).any():
                self._refuted = [each for each in self._refuted if each[0] is not failed]
                self._reopen(lead)

    def _distinct(self, searches: list[_Search]) -> list[_Search]:
        """Of searches that have settled on the same features, one goes on, and the others' leads wait for its end."""
        kept: list[_Search] = []
        for search in searches:
            if any(_explains(rule, search.lead) for rule in self.inquiry.rules):
                continue
            lead = search.lead._replace(suspects=tuple(search.growth.conditions))
            if search.growth.settled and any(each.growth.settled and _may_cover(each, lead) for each in kept):
                self._reopen(lead)
            else:
                kept.append(search)
        return kept

    def _reopen(self, lead: Lead) -> None:
        self._tried.discard(_name(lead))
        self._leads.insert(0, lead)


def _hostile(odds: np.ndarray) -> int:
    """Which candidate to ask. The very least likely would often lie in an override for another answer."""
    return int(np.argsort(np.maximum(odds, _HOSTILE_ODDS), kind="stable")[min(_PASSED_OVER, len(odds) - 1)])


def _name(lead: Lead) -> bytes:
    return lead.point.tobytes() + repr(lead.suspects).encode()


def _explains(rule: Rule, lead: Lead) -> bool:
    return rule.answer == lead.answer and bool(rule.holds(lead.point[None])[0])


def _may_cover(search: _Search, lead: Lead) -> bool:
    conditions = search.growth.conditions
    if search.lead.answer != lead.answer or not conditions:
        return False
    covers = search.growth.settled and all(each.holds(lead.point[[j]])[0] for j, each in conditions.items())
    return covers or conditions.keys() == set(lead.suspects)
