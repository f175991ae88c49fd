"""The classifier and the model for counts: accuracy against peers, sets, and speed.

    python benchmarks/classes.py accuracy FOLDER [--peers scores.csv] [--seeds 3]
    python benchmarks/classes.py speed FOLDER/elec2.csv
    python benchmarks/classes.py growth
    python benchmarks/classes.py counts [FILE.csv ...]

A stream is a CSV file of numbers whose last column is the target; classes are 0, 1, 2, …. Each row
is predicted and then learned, and the first tenth is not scored. `--peers` gives the peers' scores
(stream, peer, log_loss), which are otherwise computed. Times are processor time.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import classes as peers
from river.forest import ARFClassifier

import driftline as dl
from driftline.models.persist import to_tree
from driftline.state.container import state_to_bytes


def read(path):
    table = pd.read_csv(path, dtype=float).to_numpy()
    return table[:, :-1], table[:, -1].astype(int)


def own_scores(x, y, seed):
    trace = dl.Classifier(seed=seed).run(x, y, level=0.9)
    chances, members = np.zeros((2, len(y), y.max() + 1))
    chances[:, trace.classes], members[:, trace.classes] = trace.probabilities, trace.in_set
    rows = np.arange(int(peers.BURN_IN * len(y)), len(y))
    sets = {"set_holds": members[rows, y[rows]].mean(), "set_size": members[rows].sum(1).mean()}
    return peers.score(peers.clipped(chances), y) | sets


def accuracy(options):
    known = pd.read_csv(options.peers).set_index(["stream", "peer"]) if options.peers else None
    table = {}
    for path in sorted(options.folder.glob("*.csv")):
        x, y = read(path)
        rivals = pd.DataFrame(peers.scores(x, y)).T if known is None else known.loc[path.stem]
        own = pd.DataFrame([own_scores(x, y, seed) for seed in range(options.seeds)]).mean()
        names = ["blend", "lgbm", "arf", "class_shares"]
        ratios = {f"over {name}": own["log_loss"] / rivals["log_loss"][name] for name in names}
        table[path.stem] = {"rows": len(y), "classes": y.max() + 1, **own, **ratios}
    table = pd.DataFrame(table).T
    print(table.round(3).to_string())
    print("Geometric means:", np.exp(np.log(table.filter(like="over")).mean()).round(3).to_dict())


def seconds(*jobs):
    best = np.full(len(jobs), np.inf)
    for _ in range(3):
        for index, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - start)
    return best


def speed(options):
    x, y = read(options.file)
    rows = list(zip([dict(enumerate(row)) for row in x.tolist()], y.tolist(), strict=True))

    def by_row(model):
        for features, label in rows:
            model.predict_proba_one(features)
            model.learn_one(features, label)

    forest, whole, single = seconds(
        lambda: by_row(ARFClassifier(seed=0)),
        lambda: dl.Classifier().run(x, y),
        lambda: by_row(dl.Classifier()),
    )
    print(f"ARFClassifier takes {1e6 * forest / len(y):.0f} µs a row.")
    print(f"We are {forest / whole:.2f} × as fast by `run`, and {forest / single:.2f} × by row.")


def blobs(classes, rows):
    generator = np.random.default_rng(0)
    centres, y = generator.normal(0, 1.5, (classes, 8)), generator.integers(classes, size=rows)
    return centres[y] + generator.normal(size=(rows, 8)), y


def growth(_):
    for few in (2, 10):
        small, large = seconds(
            *(lambda k=k: dl.Classifier().run(*blobs(k, 3000)) for k in (few, 10 * few))
        )
        print(f"{10 * few} classes take {large / small:.1f} × the time of {few}.")
    x, y = blobs(3, 100_000)
    model, times, sizes = dl.Classifier(), [], []
    for part in np.split(np.arange(len(y)), 10):
        start = time.process_time()
        model.run(x[part], y[part])
        times.append(time.process_time() - start)
        sizes.append(len(state_to_bytes(to_tree(model))))
    print("Each 10,000 rows, over the first:", np.round(np.divide(times, times[0]), 2))
    print("The state in kB:", np.round(np.divide(sizes, 1000)))


def counts(options):
    streams = {path.stem: (*read(path), None) for path in options.files}
    for seed in range(3):
        generator = np.random.default_rng(seed + 10)
        x = generator.normal(size=(5000, 4))
        mean = np.exp(-0.68 + 0.5 * x[:, 0] - 0.3 * x[:, 1])
        streams[f"Poisson, seed {seed}"] = x, generator.poisson(mean), mean
    table = {}
    for name, (x, y, mean) in streams.items():
        rows = slice(len(y) // 10, None)
        own, default = (dl.Regressor(kind=kind).run(x, y) for kind in ("count", "number"))
        true = (y if mean is None else mean)[rows].mean()
        table[name] = {
            "true mean": true,
            "ours over it": own.mean[rows].mean() / true,
            "the default's": default.mean[rows].mean() / true,
            "CRPS over the default's": own.crps[rows].mean() / default.crps[rows].mean(),
            "90% covers": ((own.lower <= y) & (y <= own.upper))[rows].mean(),
        }
    print(pd.DataFrame(table).T.round(3).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    parsers = {job: commands.add_parser(job.__name__) for job in (accuracy, speed, growth, counts)}
    for job, own in parsers.items():
        own.set_defaults(job=job)
    parsers[accuracy].add_argument("folder", type=Path)
    parsers[accuracy].add_argument("--peers", type=Path)
    parsers[accuracy].add_argument("--seeds", type=int, default=3)
    parsers[speed].add_argument("file", type=Path)
    parsers[counts].add_argument("files", type=Path, nargs="*")
    options = parser.parse_args()
    dl.Classifier().run(np.eye(3), range(3))  # Loading compiled code is no part of a row's time.
    options.job(options)


if __name__ == "__main__":
    main()
