"""The summary of `driftline forecast`, in words."""

from driftline._text import listed
from driftline.cli.printing import predictions as report
from driftline.cli.printing.predictions import Summary, counted, joined
from driftline.cli.printing.reporting import format_cell, format_table

_MOST_STEPS = 12
_METHODS = {"driftline": "Driftline", "naive": "naive", "seasonal_naive": "seasonal naive"}


def sections(summary: Summary, *, parts: tuple[str, ...], has_out: bool) -> list[str]:
    lags = summary["lags"] and f"lags {listed(summary['lags'])}"
    opening = {
        "Read": report.read_line(summary),
        "Target": f"{summary['target']}, from "
        + joined(lags or "its own past", listed(summary["features"]), between=" and "),
        "Seasons": seasons_line(summary),
        "Calendar": calendar_line(summary),
        "Rows": rows_line(summary),
        "Forecast": summary["forecasts"] and _forecast_line(summary),
        "Shared": "borrowers" in summary
        and f"{summary['borrowers']:,} series borrowed from the rest",
        "Total": _total_line(summary),
        "Empty": summary["open"] and _open_line(summary),
    }
    return [
        report.facts(opening),
        _forecast_table(summary, parts, has_out=has_out),
        *backtest_tables(summary),
        _levels_table(summary),
    ]


def seasons_line(summary: Summary) -> str:
    if "seasons" not in summary:
        return ""
    used, later = (
        " and ".join(f"{season:g}" for season in summary[name])
        for name in ("seasons", "later_seasons")
    )
    waiting = later and f"{later} too, once the series has two cycles"
    return joined(f"{used} steps" if used else "none", waiting, between="; ")


def calendar_line(summary: Summary) -> str:
    if "closed" not in summary:
        return ""
    terms = [name.removeprefix("month, ") for name in summary["calendar"]]
    return joined(
        terms and f"effects of: {'; '.join(terms)}",
        summary["closed"] and f"no forecast for {', '.join(summary['closed'])}",
        between=". ",
    )


def _total_line(summary: Summary) -> str:
    if not (total := summary.get("total")) or summary["horizon"] == 1:
        return ""
    mean, lower, upper = (format_cell(total[name]) for name in ("mean", "lower", "upper"))
    return (
        f"{mean} over the {summary['horizon']:,} steps; "
        f"its {100 * summary['level']:g}% interval is {lower} to {upper}"
    )


def _levels_table(summary: Summary) -> str:
    rows = [
        (
            ", ".join(level["by"]) or "the whole",
            level["series"],
            *_figures(level["driftline"]),
            level["unreconciled"]["rmse"],
            (level["seasonal_naive"] or level["naive"])["rmse"],
        )
        for level in summary.get("levels", [])
        if level.get("driftline")
    ]
    baseline = (
        "seasonal naive" if (summary.get("backtest") or {}).get("seasonal_naive") else "naive"
    )
    headings = ("level", "series", "RMSE", "CRPS", "% covered", "unreconciled", baseline)
    return f"{format_table(headings, rows)}\n(the last two are RMSE)" if rows else ""


def rows_line(summary: Summary) -> str:
    return joined(
        f"{summary['rows']:,} read"
        + (f" in {summary['series']:,} series" if "series" in summary else ""),
        f"{summary['learned']:,} learned",
        summary["missing"] and f"{counted(summary['missing'], 'step')} without a value",
        summary["back_filled"] and f"{counted(summary['back_filled'], 'value')} filled in later",
        summary.get("skipped") and f"{summary['skipped']:,} read before",
    )


def _forecast_line(summary: Summary) -> str:
    steps = counted(summary["horizon"], "step")
    if "series" in summary:
        line = f"{steps} after the last known value of each of {summary['forecasts']:,} series"
        if levels := summary.get("levels"):
            series = levels[-1]["series"]
            totals = counted(summary["forecasts"] - series, "total")
            line = f"{steps} of {series:,} series and {totals}, whose means add up"
    else:
        origin = summary["origin"]
        place = f"in row {origin:,}" if isinstance(origin, int) else f"at {origin}"
        line = f"{steps} after the last known value, {place}"
    repeats = summary["forecasts"] - summary["written"] // summary["horizon"]
    return joined(line, repeats and f"{counted(repeats, 'forecast')} appended before", between="; ")


def _open_line(summary: Summary) -> str:
    rows = counted(summary["open"], "row")
    role = "the future inputs" if summary["features"] else "steps ahead, not as part of the past"
    return f"{rows} after the last known value, taken as {role}"


def _some_steps(horizon: int) -> list[int]:
    """Indices of all the steps if they are few, and else of 1, 2, 3 and a spread to the last."""
    if horizon <= _MOST_STEPS:
        return list(range(horizon))
    return sorted({0, 1, 2, *(horizon * eighth // 8 - 1 for eighth in range(1, 9))})


def _forecast_table(summary: Summary, parts: tuple[str, ...], *, has_out: bool) -> str:
    if not (rows := summary.get("forecast")):
        hint = "(for each series' steps, pass --out FILE, or --out - to print them)"
        return hint if summary["forecasts"] and not has_out else ""
    idle = [name for name in parts if not any(row[name] for row in rows)]
    names = [name for name in rows[0] if name not in ("origin", *idle)]
    shown = _some_steps(len(rows))
    table = format_table(names, [[rows[index][name] for name in names] for index in shown])
    note = f"lower to upper is the {100 * summary['level']:g}% interval"
    rest = len(shown) < len(rows) and f"--out or --json has all {len(rows):,} steps"
    return f"{table}\n({joined(note, rest, between='; ')})"


def backtest_tables(summary: Summary) -> list[str]:
    if not (backtest := summary.get("backtest")):
        return []
    scores = {label: backtest[method] for method, label in _METHODS.items() if backtest[method]}
    season = f" ({backtest['season']})" if backtest.get("season") else ""
    covered = f"% in the {100 * summary['level']:g}% interval"
    overall = format_table(
        (f"backtest, {counted(backtest['origins'], 'origin')}", "RMSE", "CRPS", covered),
        [
            (label + season * ("seasonal" in label), *_figures(each))
            for label, each in scores.items()
        ],
    )
    own, *baselines = (each["by_horizon"] for each in scores.values())
    by_horizon = format_table(
        ("step", "RMSE", "CRPS", "% covered", *(f"{label} RMSE" for label in list(scores)[1:])),
        [
            (
                index + 1,
                *_figures({name: values[index] for name, values in own.items()}),
                *(each["rmse"][index] for each in baselines),
            )
            for index in _some_steps(len(own["rmse"]))
        ],
    )
    worst = [(each["key"], *_figures(each), each["ratio"]) for each in summary.get("worst", [])]
    headings = ("worst series", "RMSE", "CRPS", "% covered", "RMSE ÷ better baseline's")
    return [overall, by_horizon, format_table(headings, worst) if worst else ""]


def _figures(scores: Summary) -> tuple[float, float, float]:
    return scores["rmse"], scores["crps"], 100 * scores["coverage"]
