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
_LEAST_SCORING, _LEAST_FLIPS, _LEAST_REPEATS = 100, 80, 60
#: A sampler that the user chose gets so many times the share.
_FOR_OWN_SAMPLER = 3
#: More group columns than this share the queries of so many.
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
    def of(cls, budget: int, table: Table, own_sampler: bool) -> Plan:
        n_rows, has_groups = len(table.rows), bool(table.groupings)
        whole_table = has_groups and n_rows <= _WHOLE_TABLE * budget
        has_rates = has_groups and not whole_table
        scoring = max(n_rows if whole_table else part_of(_SCORING, budget), min(_LEAST_SCORING, budget // 4))
        scoring = min(scoring, n_rows * 3 // 4)
        # Without rates to estimate, a better copy is the best use of their queries.
        training = part_of(_TRAINING, budget * (_FOR_OWN_SAMPLER if own_sampler else 1 if has_groups else 2))
        training = max(training, min(_LEAST_TRAINING, budget // 2))

        # The other parts shrink if these two took more than their shares.
        rest = min(budget, (budget - scoring - training) / (1 - _SCORING[0] - _TRAINING[0]))
        refining = part_of(_REFINING, budget) // (3 if whole_table else 1) * rest / budget
        hunting = rest * (min(budget / _FULL_HUNT, 1) ** 0.5 if has_rates else 1)
        n_flipped = max(sum(bool(each.features) for each in table.columns), _MOST_FLIPPED)
        flips = max(part_of(_FLIPS, rest), min(_LEAST_FLIPS, rest // 8)) * _MOST_FLIPPED / n_flipped
        repeats = max(part_of(_REPEATS, budget), min(budget // 33, _LEAST_REPEATS))
        sure, leads = part_of(_SURE, hunting), part_of(_LEADS, hunting)
        return cls(scoring, training, int(refining), sure, leads, int(flips), repeats, whole_table, has_rates)

    def reliance(self, left: int) -> int:
        share, most = _RELIANCE
        return int(min(left * (share if self.has_rates else 1), most))


def part_of(allowance: tuple[float, int], total: float) -> int:
    """The queries for a part that gets a share of the `total`, up to a limit."""
    share, most = allowance
    return int(min(share * total, most))
