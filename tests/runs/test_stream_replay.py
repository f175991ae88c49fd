"""Any sequence of events leaves a `Stream` as a plain replay of what remains of them."""

import numpy as np
import pytest

import driftline as dl
from driftline.streams.predictions import history, playing


def replayed(events, options):
    stream = dl.Stream("y", **options | {"window": 10_000})
    for kind, name, value in events:
        if kind == "row":
            stream.predict(value, id=name)
        else:
            stream.label(name, value)
    return stream


@pytest.mark.parametrize("seed", range(6))
def test_it_equals_a_plain_replay_of_what_remains(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_SPACING", 16)
    monkeypatch.setattr(playing, "FEWEST_IN_BULK", 3)
    rng, state = np.random.default_rng(seed), tmp_path / "state"
    options = {"time": "t", "lags": [3], "window": 40, "effort": "fast"}
    options |= {"delay": 2} if seed % 3 == 2 else {}
    stream, events, truth, reach = dl.Stream("y", **options, state=state), [], {}, 0

    def next_row():
        x, last = rng.normal(), max((e[2]["t"] for e in events if e[0] == "row"), default=0)
        return {"t": last + int(rng.integers(1, 3)), "x": x, "kind": "ab"[int(x > 1)]}

    for step in range(600):
        rows = [name for kind, name, _ in events if kind == "row"]
        reach = max(reach, len(rows) - options["window"])
        labelled = {name: at for at, (kind, name, _) in enumerate(events) if kind == "label"}
        action = rng.choice(
            ["predict", "label", "revise", "rewind", "save", "reopen"],
            p=[0.5, 0.38, 0.07, 0.01, 0.02, 0.02],
        )
        recent = rows[max(reach, len(rows) - int(rng.choice([1, 1, 5, 40]))) :]
        name = recent[rng.integers(len(recent))] if recent else None
        if action == "predict" or name is None:
            events.append(("row", step, row := next_row()))
            truth[step] = 10 + 2 * row["x"] + 0.2 * rng.normal()
            stream.predict(row, id=step)
        elif action in ("label", "revise") and name not in labelled:
            events.append(("label", name, truth[name] * (10 if rng.random() < 0.05 else 1)))
            stream.label(*events[-1][1:])
        elif action == "revise":
            value = None if rng.random() < 0.5 else truth[name] + rng.normal()
            stream.label(name, value)
            at = labelled[name]
            events[at : at + 1] = [] if value is None else [("label", name, value)]
        elif action == "rewind" and name != rows[-1]:
            stream.rewind(to_row=rows.index(name) + 1)
            del events[[e[:2] for e in events].index(("row", rows[rows.index(name) + 1])) :]
        elif action == "save":
            stream.save()
        elif action == "reopen":
            stream.close()
            stream = dl.Stream(state=state)
        if step % 200 == 199:
            plain, row = replayed(events, options), next_row()
            events.append(("row", f"probe {step}", row))
            truth[events[-1][1]] = 10.0
            assert stream.predict(row, id=events[-1][1]) == plain.predict(row, id=events[-1][1])
            for count in ("rows", "learned", "held", "waiting"):
                assert stream.summary()[count] == plain.summary()[count]
    stream.close()
