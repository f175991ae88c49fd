"""The job of `driftline predict`, `run_table` and `Stream`: its settings, and its series."""

from typing import Any

from driftline.parallel.mapping import Mapper
from driftline.state.checked import Saved
from driftline.streams.predictions.series import PredictSeries
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.several import SeveralSeries, members_of


class PredictJob(PredictSettings):
    def start(self, *, resumable: bool) -> Any:
        if self.others:
            return SeveralSeries(self, [each.start(resumable=resumable) for each in self.members])
        # A fleet that reads one file, without ids, is never told of a row again.
        revisable = resumable or self.by is None or self.id is not None
        return PredictSeries.start(self, window=self.window * revisable, revisable=revisable)

    def brief(self, series: Any, mapper: Mapper) -> None:
        if self.others:
            series.mapper = mapper
        for member in members_of(series):
            member.job.classes.extend(self.classes[len(member.job.classes) :])

    def restore(self, tree: dict[str, Any]) -> Any:
        if not self.others:
            return PredictSeries.read(self, tree)
        saved = Saved(tree)["others"]
        trees = tree, *(each.value for each in saved.items(len(self.others)))
        members = list(map(PredictSeries.read, self.members, trees))
        saved.require(len({member.log.end for member in members}) == 1, "have other rows")
        return SeveralSeries(self, members)
