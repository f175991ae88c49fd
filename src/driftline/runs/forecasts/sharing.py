"""What the series of a run lend each other, gathered once all their rows have been read."""

from collections import defaultdict
from collections.abc import Sequence

from driftline.runs.driver import Run
from driftline.streams.fleets.ledger import Account
from driftline.streams.forecasts.settings import ForecastSettings
from driftline.streams.forecasts.sharing.credit import Credit
from driftline.streams.forecasts.sharing.lenders import Lenders, Standing, past_of, standing_of


class Sharing:
    """Series share with those that have the same step. Without `share`, no credit has a loan."""

    def __init__(self, run: Run, job: ForecastSettings) -> None:
        self._lenders: dict[int, Lenders] = {}
        by_step: dict[int, dict[int, Standing]] = defaultdict(dict)
        for account, standing in run.fleet.visit(standing_of) if job.share else ():
            if standing is not None and not account.stopped:
                by_step[standing.grid.step][account.number] = standing
        accounts = run.ledger.accounts
        for standings in by_step.values():
            lenders = Lenders(job, standings)
            self._lenders |= dict.fromkeys(standings, lenders)
            chosen = lenders.choose({number: accounts[number].key for number in standings})
            among = [accounts[number] for number in chosen]
            for account, past in run.fleet.visit(past_of, among=among):
                lenders.add(account.number, past)

    def credit(self, account: Account, trials: Sequence[int] = ()) -> Credit:
        """`trials` are further origins, counted from the last step of the whole fleet."""
        if (lenders := self._lenders.get(number := account.number)) is None:
            return Credit()
        standing, end, loans = lenders.standings[number], lenders.ends[number], {}
        for origin in (*standing.origins, *(each + lenders.latest_end - end for each in trials)):
            if 0 < standing.age + origin < lenders.youth:
                may_multiply = standing.first_negative > origin
                loan = lenders.loan(end + origin, multiplies=True) if may_multiply else None
                if loan := loan or lenders.loan(end + origin, multiplies=False):
                    loans[origin] = loan
        return Credit(number, end, loans)
