"""How an audit divides its queries. What one part leaves goes to the last, which estimates the rates."""

from typing import NamedTuple

from copykit.auditing.real_rows import Table

#: Each part's share of the budget, and the most queries that are of use to it.
_SCORING = 0.08, 10_000
_TRAINING = 0.08, 10_000
_REFINING = 0.2, 8_000
_SURE = 0.17, 30_000
_LEADS = 0.21, 6_000
_FLIPS = 0.033, 3_000
_REPEATS = 0.012, 600
#: Of what is left at the end, the features get this share if there are rates to estimate too, and at most so many.
_RELIANCE = 0.35, 40_000
#: A table is asked whole if it takes no more of the budget than this.
_WHOLE_TABLE = 0.36
#: A first copy gets at least so many queries, or half of a smaller budget.
_LEAST_TRAINING = 300
_LEAST_SCORING, _LEAST_FLIPS = 100, 80
_MOST_FLIPPED = 3
#: With a smaller budget than this, the search for overrides leaves more to the rates.
_FULL_HUNT = 4_500


class Plan(NamedTuple):
    """Queries for each part. `flips` are for each group column."""

    scoring: int
    training: int
    refining: int
    sure: int
    leads: int
    flips: int
    repeats: int
    whole_table: bool
    has_rates: bool

    @classmethod
    def of(cls, budget: int, table: Table) -> "Plan":
        def part(share: float, most: int, total: float = budget) -> int:
            return int(min(share * total, most))

        n_rows, has_groups = len(table.rows), bool(table.groupings)
        whole_table = has_groups and n_rows <= _WHOLE_TABLE * budget
        scoring = max(part(*_SCORING) if not whole_table else n_rows, min(_LEAST_SCORING, budget // 4))
        scoring = min(scoring, n_rows * 3 // 4)
        refining = part(*_REFINING) // (3 if whole_table else 1)
        # Without rates to estimate, a better copy is the best use of their queries.
        training = part(_TRAINING[0] * (1 if has_groups else 2), _TRAINING[1])
        training = max(training, min(_LEAST_TRAINING, budget // 2))
        rest = min(budget, (budget - scoring - training) / (1 - _SCORING[0] - _TRAINING[0]))
        n_flipped = sum(bool(each.features) for each in table.columns)
        flips = max(part(*_FLIPS, rest), min(_LEAST_FLIPS, rest // 8)) * min(
            _MOST_FLIPPED / max(n_flipped, 1), 1
        )
        repeats = max(part(*_REPEATS), min(budget // 33, 60))
        hunting = rest * (min(budget / _FULL_HUNT, 1) ** 0.5 if has_groups and not whole_table else 1)
        sure, leads = part(*_SURE, hunting), part(*_LEADS, hunting)
        return cls(
            scoring,
            training,
            int(refining * rest / budget),
            sure,
            leads,
            int(flips),
            repeats,
            whole_table,
            has_groups and not whole_table,
        )

    def reliance(self, left: int) -> int:
        share, most = _RELIANCE
        return int(min(left * (share if self.has_rates else 1), most))
