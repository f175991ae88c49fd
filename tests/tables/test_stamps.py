import pytest

from driftline.tables.times.stamps import StampFormat

HOUR = 3_600_000_000


@pytest.fixture
def decide(read):
    def decide(cells, time_format=None, time_zone=None):
        """Cells with a semicolon fill two columns."""
        columns = ("date", "time") if ";" in cells[0] else ("time",)
        text = ";".join([*columns, "y\n"]) + "".join(f"{cell};1.5\n" for cell in cells)
        sample = read(text, header=1, separator=";").table.sample
        form = StampFormat.decide(sample, columns, time_format, time_zone)
        assert StampFormat.from_tree(form.to_tree()) == form
        return form, sample

    return decide


@pytest.fixture
def rendered(decide):
    def rendered(cells, *options):
        form, sample = decide(cells, *options)
        return [form.render(*stamp) for stamp in zip(*form.parse(sample)[:2], strict=True)]

    return rendered


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 18:30",
        "2024-01-31T18:30:00.000",
        "2024/1/31 18:30:00",
        "31/01/2024 18:30",
        "1/31/2024 6:30:00 PM",
        "1/31/24 6:30\u202fp.m.",
        "31.01.24 18:30",
        "31-Jan-24 18:30:00",
        "31JAN2024:18:30:00",
        "Wed, 31 January 2024 18:30",
        "Jan 31, 2024, 6:30 PM",
        "20240131T183000",
        "202401311830",
        "31/01/2024;18.30.00",
        "18:30;2024-01-31",
        "20240131;1830",
    ],
)
def test_the_usual_spellings_of_one_moment(rendered, cell):
    assert rendered([cell]) == ["2024-01-31 18:30:00"]


@pytest.mark.parametrize(
    ("cell", "time_format", "expected"),
    [
        ("2024-03", None, "2024-03-01"),
        ("Mar 2024", None, "2024-03-01"),
        ("2024 Q2", None, "2024-04-01"),
        ("20240131", None, "2024-01-31"),
        ("2024-01-31;24", None, "2024-02-01"),
        ("2024-01-31 12:05 AM", None, "2024-01-31 00:05:00"),
        ("2024-01-31 18:30:00,25-0330", None, "2024-01-31 18:30:00.250000-03:30"),
        ("2024-07-31 18:30 CEST", None, "2024-07-31 18:30:00+02:00"),
        ("1706725800", None, "2024-01-31 18:30:00+00:00"),
        ("1706725800123", None, "2024-01-31 18:30:00.123000+00:00"),
        ("1706725800000000000", None, "2024-01-31 18:30:00+00:00"),
        ("45322.7708333", "excel", "2024-01-31 18:30:00"),
        ("45322", "number", "45322"),
        ("1974.3795", None, "1974.3795"),
        ("100:30:05", None, "100:30:05"),
        ("2024 day 031", "%Y day %j", "2024-01-31"),
        ("03/04/2024", "day-first", "2024-04-03"),
        ("03/04/2024", "month-first", "2024-03-04"),
        ("03/04/05", "year-first", "2003-04-05"),
        ("03.04.2024", None, "2024-04-03"),
    ],
)
def test_other_kinds_of_time(rendered, cell, time_format, expected):
    assert rendered([cell], time_format) == [expected]


@pytest.mark.parametrize(
    ("cells", "style"),
    [
        (["12/03/2024", "13/03/2024"], "day-first"),
        (["03/12/2024", "03/13/2024"], "month-first"),
        (
            ["03/04/2024 22:00", "03/04/2024 23:00", "04/04/2024 00:00", "04/04/2024 01:00"],
            "day-first",
        ),
        (["03/04/24 22:00", "03/04/24 23:00", "03/05/24 00:00", "03/05/24 01:00"], "month-first"),
        ([f"01/{month:02}/{year}" for year in (2023, 2024) for month in range(1, 13)], "day-first"),
        (["24/01/30", "24/01/31", "24/02/01"], "year-first"),
    ],
)
def test_the_dates_themselves_may_settle_their_order(decide, cells, style):
    assert decide(cells)[0].style == style


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2024"], "`time_format='day-first'` or `time_format='month-first'`"),
        (["03/03/2024 10:00", "03/03/2024 11:00"], "`time_format='day-first'`"),
        (["01/03/2024", "02/03/2024", "03/03/2024", "04/03/2024"], "`time_format='day-first'`"),
        (["13/03/2024", "14/03/2024", "03/15/2024"], "row 3.* cannot be read among dates, day"),
        (["2024-02-28", "2024-02-30"], "row 2.*'2024-02-30' cannot be read"),
        (["2024-02-28 10-15"], "row 1.*`time_format`"),
        (["2024-02-28 10:15 IST"], "row 1.*`time_format`"),
        (["2024-02-28", ""], "row 2.*the time is missing"),
        (["2024-02-28;10:00", "2024-02-28;"], "row 2, column 'time': the time is missing"),
        (["1", ""], "row 2.*the time is missing"),
        (["2024-02-28 10:00Z", "2024-02-28 11:00"], "row 2.*`time_zone`"),
        (["45322.5"], "`time_format='excel'` or `time_format='number'`"),
        (["1e-9", "2e-9"], "less than a millionth"),
        (["0001-01-01 00:00+05:00"], "out of range"),
        (["1e300"], "out of range"),
    ],
)
def test_an_unclear_time_is_refused_with_its_remedy(decide, cells, message):
    with pytest.raises(ValueError, match=message):
        decide(cells)


def test_only_dates_have_a_calendar(decide):
    cells = ["17", "0:05:00", "2024-03-01", "1706725800"]
    assert [decide([cell])[0].is_calendar for cell in cells] == [False, False, True, True]


def test_a_zone_tells_which_times_came_twice(decide):
    cells = [f"2024-10-27 0{hour}:30" for hour in (1, 2, 3)]
    form, sample = decide(cells, None, "Europe/Rome")
    stamps = form.parse(sample)
    assert (stamps.offsets // HOUR).tolist() == [2, 2, 1]
    assert (stamps.repeats // HOUR).tolist() == [0, 1, 0]


def test_a_zone_gives_utc_times_their_local_calendar(rendered):
    assert rendered(["2024-07-01T22:00Z"], None, "Asia/Tokyo") == ["2024-07-02 07:00:00+09:00"]


def test_mistakes_with_zones_are_named(decide):
    with pytest.raises(ValueError, match="skipped 2024-03-31 02:30:00"):
        decide(["2024-03-31 02:30"], None, "Europe/Rome")
    with pytest.raises(ValueError, match="did you mean 'Europe/Rome'"):
        decide(["2024-03-31"], None, "Europe/Roma")
    naive, _ = decide(["2024-10-27 02:45"])
    assert "`time_zone`" in naive.remedy_for_step_back(HOUR * 3 // 4)
    assert naive.remedy_for_step_back(24 * HOUR) == ""
