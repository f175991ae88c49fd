"""The members of one series: when each joins, and how they are kept up with its history.

The history is reviewed at longer and longer intervals, and whenever a row is unlike all before
it. A review surveys the recent steps and builds all but the networks on them afresh. So those
are a function of the history: they are never saved, and are built only once they are needed.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.forecasting.basis import Basis
from driftline.forecasting.blend import Blend, new_blend
from driftline.forecasting.blend import learn as learn_blend
from driftline.forecasting.cloud.member import Cloud
from driftline.forecasting.counts.member import Counts
from driftline.forecasting.history import History
from driftline.forecasting.member import LANE_LENGTHS, LANES, Member, Settings
from driftline.forecasting.networks.member import Networks
from driftline.forecasting.process.member import Process, suits
from driftline.forecasting.survey import Survey, find_seasons
from driftline.numerics.arrays import Floats

FIRST_REVIEW = 160  # Until then, each forecast surveys the whole series.
LONGEST_WINDOW = 4096
_SHORTEST_WINDOW = 1024
_CYCLES_KEPT = 6
# The networks join with this many values. They are needed sooner if they must find the cycles.
_NETWORKS_FROM, _NETWORKS_ALONE_FROM = 500, 120
_FEW_UNITS = 10.0  # a mean at which the counts and the rest start with equal weights
_MOSTLY_COUNTS = 0.9


class Fit(NamedTuple):
    """The members as they stand after the last step."""

    history: History
    survey: Survey
    basis: Basis
    cloud: Cloud
    members: dict[str, Member]
    prior: Floats
    blend: Blend


class Ensemble:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.history = settings, History()
        self.reviewed = 0  # how many steps there were at the last review
        self.networks: Networks | None = None
        # The blend and its members' names last beyond a review only once the networks have joined.
        self.learned: tuple[list[str], Blend] | None = None
        self._survey: Survey | None = None
        self._fit: Fit | None = None
        longest = math.ceil(_CYCLES_KEPT * max(settings.seasons, default=0))
        self._window = min(max(_SHORTEST_WINDOW, longest), LONGEST_WINDOW)

    @property
    def next_review(self) -> int:
        due = FIRST_REVIEW << (self.reviewed // FIRST_REVIEW).bit_length()
        return due if due <= self._window else (self.reviewed // self._window + 1) * self._window

    def learn(self, values: Floats, inputs: Floats) -> None:
        while len(values):
            count = fitting = min(len(values), self.next_review - self.history.steps)
            if self.reviewed:
                fitting = self.survey().first_misfit(values[:count], inputs[:count])
            self._learn_fitting(values[:fitting], inputs[:fitting])
            if is_misfit := fitting < count:
                count = fitting + 1
                self.history.add(values[fitting:count], inputs[fitting:count])
                if self.networks:
                    self.networks.learn(values[fitting:count], inputs[fitting:count], _room(0)[0])
            if is_misfit or self.history.steps == self.next_review:
                self.review()
            values, inputs = values[count:], inputs[count:]

    def review(self) -> None:
        history = self.history
        history.keep_last(self._window)
        self.reviewed, self._survey, self._fit = history.steps, None, None
        if self.networks is None and self._wants_networks():
            self.admit(Networks(self.settings, history.start))

    def admit(self, networks: Networks) -> None:
        """Let blank networks learn the history, so that all the members rehearse it together."""
        self.networks, self.learned = networks, None
        self._fit = self._build(are_networks_blank=True)

    def survey(self) -> Survey:
        if self._survey is None:
            history, rows = self.history, self._surveyed_rows()
            values, inputs = history.values[rows], history.inputs[rows]
            self._survey = Survey(values, inputs, is_start=not history.start)
        return self._survey

    def fit(self) -> Fit:
        if self._fit is None:
            self._fit = self._build(are_networks_blank=False)
        return self._fit

    def _surveyed_rows(self) -> slice:
        return slice(self.reviewed - self.history.start if self.reviewed else None)

    def _wants_networks(self) -> bool:
        survey, settings = self.survey(), self.settings
        is_alone = not settings.seasons or settings.lags is not None
        least = _NETWORKS_ALONE_FROM if is_alone else _NETWORKS_FROM
        return survey.known >= least and not (
            survey.zeros > 0.1 and _counts_share(survey) > _MOSTLY_COUNTS
        )

    def _learn_fitting(self, values: Floats, inputs: Floats) -> None:
        if not len(values):
            return
        if not self.reviewed:
            self._survey = self._fit = None
        elif self._fit or self.networks:
            fit = self.fit()
            rehearsed = _room(len(values) * (len(fit.members) > 1), len(fit.members))
            self._teach(fit, self.history.steps, values, inputs, rehearsed)
        self.history.add(values, inputs)

    def _teach(
        self, fit: Fit, step: int, values: Floats, inputs: Floats, rehearsed: Floats
    ) -> None:
        shown = self._shown(step, values, inputs)
        for member, own in zip(fit.members.values(), rehearsed, strict=True):
            member.learn(values if member is self.networks else shown, inputs, own)
        if rehearsed.size:
            learn_blend(fit.blend, fit.prior, step, shown, rehearsed)

    def _shown(self, step: int, values: Floats, inputs: Floats) -> Floats:
        """The values, but for those of steps at which nothing could be sold."""
        survey = self.survey()
        shown = np.where(survey.closed(inputs), np.nan, values)
        shown[: max(survey.unsold - step, 0)] = np.nan
        return shown

    def _build(self, *, are_networks_blank: bool) -> Fit:
        history, survey, start = self.history, self.survey(), self.history.start
        values, inputs, rows = history.values, history.inputs, self._surveyed_rows()
        shown = self._shown(start, values, inputs)
        seasons = [each for each in self.settings.seasons if 1.5 * each <= self._window]
        basis = Basis(seasons if self.settings.seasons else find_seasons(shown[rows]), survey)
        if inputs.shape[1]:
            basis.choose_inputs(start, shown[rows], inputs[rows])
        cloud = Cloud(self.settings, survey, basis, start)
        members: dict[str, Member] = {"cloud": cloud}
        if self.networks:
            members["networks"] = self.networks
            if suits(survey, basis, shown[rows]):
                members["process"] = Process(survey, basis, start, shown[rows], inputs[rows])
        shares = [1.0 / len(members)] * len(members)
        if survey.is_counts:
            members["counts"], share = (
                Counts(self.settings, survey, basis, start),
                _counts_share(survey),
            )
            shares = [*(each * (1.0 - share) for each in shares), share]
        prior = np.array(shares)
        if self.learned and self.learned[0] == list(members):
            blend = self.learned[1]
        else:
            blend = new_blend(prior, self.settings.seasons)
        fit = Fit(history, survey, basis, cloud, members, prior, blend)
        if self.networks and not are_networks_blank:
            lanes = _room(min(len(values), max(LANE_LENGTHS)))[0]
            for member in members.values():
                if member is not self.networks:
                    member.learn(shown, inputs, lanes)
        else:
            self._teach(
                fit, start, values, inputs, _room(len(values) * (len(members) > 1), len(members))
            )
        if self.networks:
            self.learned = list(members), blend
        return fit


def _room(steps: int, members: int = 1) -> Floats:
    return np.full((members, steps, LANES, 3), np.nan)


def _counts_share(survey: Survey) -> float:
    """The prior weight of the counts: high for few units a step, and for many zeros."""
    if not survey.is_counts:
        return 0.0
    is_plenty = survey.mean**2 / (survey.mean**2 + _FEW_UNITS**2)
    return 1.0 - is_plenty * (1.0 - survey.zeros) ** 6
