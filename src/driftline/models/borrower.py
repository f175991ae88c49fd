"""A `Forecaster` with what its fleet lends."""

from collections.abc import Callable
from typing import NamedTuple

from driftline.forecasting.outlook import look_ahead
from driftline.forecasting.sharing.design import Stretch
from driftline.forecasting.sharing.loan import Loan
from driftline.forecasting.sharing.member import with_loan
from driftline.models.forecaster import Forecaster
from driftline.models.steps import Steps
from driftline.tables.row_arrays import RowArrays


class Borrower(NamedTuple):
    """`stretch` gives the model's past, with the inputs of so many steps more."""

    model: Forecaster
    loan: Loan
    stretch: Callable[[int, RowArrays], Stretch]

    def forecast_dist(self, horizon: int, xs: RowArrays) -> Steps:
        ensemble, settings = self.model._ensemble, self.model._settings
        fit, ahead = ensemble.fit(), self.model._future(horizon, xs)
        own, stretch = look_ahead(fit, ahead), self.stretch(horizon, xs)
        outlook = with_loan(own, fit, ahead, self.loan, stretch, settings)
        return Steps(outlook, settings.bounds, stretch.values)
