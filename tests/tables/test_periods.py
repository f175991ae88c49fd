import pandas as pd
import pytest

from driftline.tables.times.stamps import StampFormat


@pytest.fixture
def times(read):
    """The rows' instants in ISO 8601. A semicolon parts the columns."""

    def times(cells, header="time", time_format=None):
        text = f"{header};y\n" + "".join(f"{cell};1\n" for cell in cells)
        sample = read(text, header=1, separator=";").table.sample
        times.form = StampFormat.decide(sample, tuple(header.split(";")), time_format)
        times.instants = times.form.parse(sample).instants
        return [
            str(each).removesuffix(" 00:00:00")
            for each in pd.to_datetime(times.instants, unit="us")
        ]

    return times


@pytest.mark.parametrize(
    "form",
    ["%G-W%V", "%GW%V", "%G%V", "%G-%V", "W%V %G", "KW %V/%G", "Week %V, %G", "%G wk %V", "%V/%G"],
)
def test_weeks_run_on_through_a_year_of_53(times, form):
    mondays = pd.date_range("2020-12-14", periods=6, freq="7D")
    assert times(mondays.strftime(form)) == list(mondays.strftime("%Y-%m-%d"))


@pytest.mark.parametrize(("form", "expected"), [("%G%V", "202401"), ("%G-W%V", "2024-W01")])
def test_the_next_week_is_written_as_a_week(times, form, expected):
    times(pd.date_range("2023-12-11", periods=3, freq="7D").strftime(form))
    assert times.form.cells(times.instants[-1] + 7 * 86_400_000_000) == (expected,)


def test_early_weeks_are_told_from_months_by_the_name_of_their_column(times):
    assert times(["202401", "202402"], "month") == ["2024-01-01", "2024-02-01"]
    assert times(["202401", "202402"], "YearWeek") == ["2024-01-01", "2024-01-08"]


def test_weeks_that_are_not_iso_weeks_are_never_read_as_numbers(times):
    cells = ["202252", "202253", "202301"]
    with pytest.raises(ValueError, match="'202253' is no ISO week; pass `time_format='%Y%U'`"):
        times(cells)


@pytest.mark.parametrize(
    "form", ["%b-%y", "%b %y", "%b'%y", "%y-%b", "%YM%m", "%m/%y", "%m.%Y", "%Y.%m", "%B, %Y"]
)
def test_months(times, form):
    months = pd.date_range("2016-10-01", periods=6, freq="MS")
    assert times(months.strftime(form)) == list(months.strftime("%Y-%m-%d"))


@pytest.mark.parametrize(
    "form", ["Q{q} 20{y}", "Q{q}-{y}", "{q}Q{y}", "20{y} Qtr {q}", "20{y}Q{q}"]
)
def test_quarters(times, form):
    cells = [form.format(q=4, y=23), form.format(q=1, y=24)]
    assert times(cells) == ["2023-10-01", "2024-01-01"]


def test_days_without_a_year_are_not_taken_for_years(times):
    with pytest.raises(ValueError, match="'Jan-29' may be a month and a year, or a day"):
        times(["Jan-29", "Jan-30", "Jan-31", "Feb-01"])


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("time", "15.02.2024 {0:02}:00 - 15.02.2024 {1:02}:00"),
        ("time", "15.02.2024 {0:02}:00 - 15.02.2024 {1:02}:00 (CET/CEST)"),
        ("time", "2024-02-15T{0:02}:00Z/2024-02-15T{1:02}:00Z"),
        ("time", "2024-02-15 {0:02}:00-{1:02}:00"),
        ("day;hours", "2024-02-15;{0:02}:00 – {1:02}:00"),
        ("day;hours", "2024-02-15;{0:02}:00-{1:02}:00"),
    ],
)
def test_an_interval_stands_for_its_start(times, header, form):
    cells = [form.format(hour, hour + 1) for hour in range(1, 24)]
    assert times(cells, header) == [f"2024-02-15 {hour:02}:00:00" for hour in range(1, 24)]


def test_an_offset_is_no_interval(times):
    cells = [f"2024-02-15 {hour:02}:00-05:00" for hour in range(1, 5)]
    assert times(cells) == [f"2024-02-15 {hour + 5:02}:00:00" for hour in range(1, 5)]


@pytest.mark.parametrize(
    ("header", "cell", "expected"),
    [
        ("year;month", "2016;3", "2016-03-01"),
        ("a;b", "March;2016", "2016-03-01"),
        ("Year;Period", "2016;M03", "2016-03-01"),
        ("Jahr;KW", "2016;3", "2016-01-18"),
        ("a;b", "2016;Q3", "2016-07-01"),
        ("day;month;year", "5;3;2016", "2016-03-05"),
        ("year;month;day;hour", "2016;3;5;7", "2016-03-05 07:00:00"),
        ("YY;MM;DD;hh;min", "2016;3;5;7;9", "2016-03-05 07:09:00"),
        ("year;doy;hour", "2016;65;730", "2016-03-05 07:30:00"),
        ("date;hour;minute", "2016-03-05;7;9", "2016-03-05 07:09:00"),
    ],
)
def test_a_time_in_several_columns_is_read_and_written_again(times, header, cell, expected):
    assert times([cell], header) == [expected]
    form, instant = times.form, times.instants[0]
    again = times([";".join(form.cells(instant))], ";".join(form.columns), form.of_steps(1).style)
    assert again == [expected]


def test_a_part_of_the_year_that_nothing_explains_is_refused(times):
    with pytest.raises(ValueError, match="which part of the year this is; pass `time_format="):
        times(["2016;1", "2016;2"], "year;period")


@pytest.mark.parametrize(
    ("cell", "time_format", "expected"),
    [
        ("2024 wk 10", "%Y wk %W", "2024-03-04"),
        ("2024 wk 10", "%Y wk %U", "2024-03-10"),
        ("2021 wk 10", "%Y wk %V", "2021-03-08"),
        ("2024-01-05 11:00 CET", "%Y-%m-%d %H:%M %Z", "2024-01-05 10:00:00"),
        ("2024-01-05 02:00 PM", "%Y-%m-%d %H:%M %p", "2024-01-05 14:00:00"),
        ("2016-12-31T23:59:60Z", None, "2017-01-01"),
        ("2024-01-05T18+01:00", None, "2024-01-05 17:00:00"),
        ("2024-01-05 18:00:00 +0000 UTC", None, "2024-01-05 18:00:00"),
        ("2024-01-05T18:00+01:00[Europe/Rome]", None, "2024-01-05 17:00:00"),
    ],
)
def test_every_part_of_a_stamp_is_honoured(times, cell, time_format, expected):
    assert times([cell], time_format=time_format) == [expected]


def test_a_workbooks_24_00(times):
    cells = ["2024-01-05T00:00:00;23:00:00", "2024-01-05T00:00:00;1900-01-01T00:00:00"]
    assert times(cells, "day;time") == ["2024-01-05 23:00:00", "2024-01-06"]


def test_newest_first_dates_show_their_order(times):
    assert times(["02/01/2024", "01/12/2024", "01/11/2024"])[0] == "2024-02-01"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["875.5K", "2.09M", "950", "1.1bn", "-"], [875_500, 2_090_000, 950, 1.1e9, None]),
        (["$1.2m", "$300k", "($2.5bn)"], [1.2e6, 3e5, -2.5e9]),
        (["1,5 Mio.", "2,25 Mrd."], [1.5e6, 2.25e9]),
        (["293.5 K", "301.2 K"], [293.5, 301.2]),
        (["1M", "3M", "6M"], ["1M", "3M", "6M"]),
        (["1.5m", "2.5m"], ["1.5m", "2.5m"]),
    ],
)
def test_k_m_and_bn_multiply_unless_they_are_units_or_labels(read, cells, expected):
    text = "n;x\n" + "".join(f"{at};{cell}\n" for at, cell in enumerate(cells))
    assert read(text).columns["x"] == expected
