import gzip
import io
import zipfile
from collections import Counter
from datetime import UTC, datetime
from typing import get_args, get_type_hints

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from clan_cli.reading import Data
from clan_model import InputError
from clan_model.core.times import to_ms
from clan_training.data.infer_layout import infer_layout
from clan_training.data.readers import ReadOptions, read_recording, source
from clan_training.data.recording import Label

T = to_ms(datetime(2025, 1, 13, 7, 15, tzinfo=UTC))
EXPECTED = [("a", "door", T, "on"), ("a", "heat", T + 1_000, 21.5)]
CLEAN = "time,home,sensor,value\n2025-01-13T07:15:00Z,a,door,ON\n2025-01-13T07:15:01Z,a,heat,21.5\n"


@pytest.fixture
def read(tmp_path):
    def reading(text, name="data.csv", labels=None, **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        if labels:
            (tmp_path / "labels.csv").write_text(labels)
        return read_recording([tmp_path / name], ReadOptions(labels=labels and tmp_path / "labels.csv", **options))

    return reading


def with_times(first, second):
    return CLEAN.replace("2025-01-13T07:15:00Z", first).replace("2025-01-13T07:15:01Z", second)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("21.5", "21,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Sensor export, all the time\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("time,home,sensor,value", '"Timestamp","HOME","Sensor ID","State"'),
        "\n".join(CLEAN.splitlines()[at] for at in (0, 2, 1)),
        with_times("13/01/2025 07:15", "13/01/2025 07:15:01"),
        with_times("1/13/25 7:15 AM", "1/13/25 7:15:01 am"),
        with_times("13 Jan 2025 07:15:00", '"January 13, 2025 07:15:01"'),
        with_times("2025-01-13 08:15:00+01:00", "2025-01-13T01:45:01.000-0530"),
        with_times("45670.3020833333", "45670.3020949074"),
        with_times(str(T // 1_000), str((T + 1_000) * 1_000_000)),
        "date,time,home,sensor,value\n13.01.2025,07:15:00,a,door,on\n13.01.2025,07:15:01,a,heat,21.5",
        "time,home,door,heat\n2025-01-13 07:15:00,a,ON,\n2025-01-13 07:15:01,a,,21.5",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, text):
    recording = read(text)
    assert (recording.events.tolist(), recording.notes) == (EXPECTED, [])


def test_gzip_json_lines_and_parquet_read_like_csv(read, tmp_path):
    table = pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    table.write_parquet(tmp_path / "typed.parquet")
    assert read(gzip.compress(CLEAN.encode()), "data.csv.gz").events.tolist() == EXPECTED
    assert read(table.write_ndjson(), "data.jsonl").events.tolist() == EXPECTED
    assert read_recording([tmp_path / "typed.parquet"], ReadOptions()).events.tolist() == EXPECTED


def test_json_lines_may_mix_the_kinds_of_time_and_value(read):
    lines = [
        '{"home": "a", "sensor": "door", "time": "2025-01-13T07:15:00Z", "value": "ON"}',
        f'{{"home": "a", "sensor": "heat", "time": {T / 1_000 + 1}, "value": 21.5}}',
        f'{{"home": "a", "sensor": "tap", "time": {T / 1_000 + 2.25}, "value": true}}',
        f'{{"home": "a", "sensor": "bell", "time": {T // 1_000 + 3}}}',
    ]
    rest = [("a", "tap", T + 2_250, "true"), ("a", "bell", T + 3_000, None)]
    assert read("\n".join(lines), "data.jsonl").events.tolist() == EXPECTED + rest


@given(
    st.datetimes(datetime.fromisoformat("1980-01-01"), datetime.fromisoformat("2060-01-01")),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S.%fZ", "%d/%m/%Y %H:%M:%S.%f", "%d-%b-%Y %I:%M:%S.%f %p", "%Y/%m/%d %H:%M:%S.%f"]
    ),
)
def test_any_moment_reads_back_in_any_spelling(tmp_path_factory, moment, spelling):
    path = tmp_path_factory.getbasetemp() / "moment.csv"
    path.write_text(f"time,sensor\n{moment:{spelling}},door\n")
    assert read_recording([path], ReadOptions(date_order="dmy")).events.time_ms[0] == to_ms(moment)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_times("01/02/2025 07:15", "01/03/2025 07:15"), "--date-order"),
        (CLEAN.replace("21.5", '"1,234"'), "line 3: '1,234' may be a decimal or a thousand"),
        (CLEAN.replace("21.5", "21,5"), "line 3 has more cells"),
        (CLEAN.replace("time", "when"), "--columns time=NAME"),
        (CLEAN.replace("sensor", "thing"), "--columns sensor=NAME"),
        (CLEAN.replace("value", "Sensor"), "twice"),
        (with_times("soon", "later"), "such as 'soon'"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace(",a,", ",(facility),"), "names the whole facility"),
        ("time,sensor\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_an_unclear_file_gets_a_message_that_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_bad_row_among_good_ones_is_counted_with_its_line(read):
    recording = read(CLEAN + "\nyesterday,a,door,ON\n" + CLEAN.partition("\n")[2])
    assert len(recording.events) == 4
    assert "1 of 5 rows" in recording.notes[0]
    assert "line 5" in recording.notes[0]


def test_the_order_of_rows_settles_autumns_repeated_hour_or_an_option_does(read):
    twice = with_times("2025-10-26 01:50", "2025-10-26 01:10")
    assert read(twice, timezone="Europe/London").events.time_ms.tolist() == [1_761_439_800_000, 1_761_441_000_000]
    once = with_times("2025-10-26 00:50", "2025-10-26 01:10")
    with pytest.raises(InputError, match=r"line 3 .* --repeated-hour"):
        read(once, timezone="Europe/London")
    assert read(once, timezone="Europe/London", repeated_hour="second").events.time_ms[1] == 1_761_441_000_000


def test_labels_come_from_a_table_in_any_spelling(read):
    labels = (
        "Start;End;Activity\n2025-01-13 07:15;2025-01-13 07:16;Cook dinner\n"
        + "2025-01-13 07:20;2025-01-13 07:21;COOK_DINNER."
    )
    assert read(CLEAN, labels=labels).labels == [
        Label("a", T, T + 60_000, "Cook dinner"),
        Label("a", T + 300_000, T + 360_000, "Cook dinner"),
    ]


def test_a_column_of_remarks_is_no_sensor(read):
    recording = read("time,door,Remarks\n2025-01-13 07:15,on,checked")
    assert (list(recording.events.sensor.names), recording.notes) == (["door"], ["ignored the columns Remarks"])


def casas(*rests):
    return "".join(f"2025-01-13\t07:15:0{at}.0 {rest}\n" for at, rest in enumerate(rests))


def test_a_casas_label_lasts_until_an_event_has_another(read):
    recording = read(casas("Hall Door OPEN Leave", "Hall Door CLOSE Leave", "Bed Bed ON Sleep"), "data")
    assert recording.events.tolist()[0] == ("home", "Hall.Door", T, "open")
    assert recording.labels == [Label("home", T, T + 2_000, "Leave"), Label("home", T + 2_000, T + 2_001, "Sleep")]


def test_casas_begin_and_end_bound_a_label(read):
    recording = read(casas("M1 ON Cook begin", "T1 21.5", "M1 OFF Cook end", "M1 ON Eat end"), "data")
    assert recording.labels == [Label("home", T, T + 2_001, "Cook")]
    assert "line 4" in recording.notes[0]


def test_casas_residents_each_have_their_own_tasks(read):
    recording = read(casas("M1 ON 1 3", "M2 ON 1 3 2 4", "M2 OFF 211"), "data")
    assert [(label.resident, label.activity) for label in recording.labels] == [
        (1, "Task_3"),
        (2, "Task_4"),
        (2, "Task_11"),
    ]


def flat(sensors, first_day, second=0):
    days = range(first_day, first_day + 4)
    return "".join(f"2025-01-{day:02d} 07:00:0{second} {sensor} ON Cook\n" for day in days for sensor in sensors)


@pytest.mark.parametrize(
    ("other", "homes"),
    [
        (flat("axyz", 10), ["first", "second"]),
        (flat("abcd", 1, second=5), ["first", "second"]),
        (flat("abcde", 10), ["home"]),
        (flat("abcd", 2), ["home"]),
        (flat("wxyz", 1, second=5), ["home"]),
    ],
    ids=["another kit", "the same kit at once", "later", "an overlapping export", "other sensors at once"],
)
def test_casas_files_of_different_flats_are_different_homes(tmp_path, other, homes):
    (tmp_path / "first.txt").write_text(flat("abcd", 1))
    (tmp_path / "second.txt").write_text(other)
    recording = read_recording([tmp_path], ReadOptions())
    assert sorted(recording.events.home.names) == sorted({label.home for label in recording.labels}) == homes
    assert read_recording([tmp_path], ReadOptions(home="one")).events.home.names == ["one"]


def test_a_file_that_is_newest_first_keeps_the_order_within_a_second(read):
    rows = [f"2025-01-13 07:1{at},door,{value}\n" for at in range(3) for value in ("on", "off")]
    recording = read("time,sensor,value\n" + "".join(reversed(rows)))
    assert [event[3] for event in recording.events.tolist()] == ["on", "off"] * 3


def test_aras_rows_become_changes_and_labels(read):
    recording = read(
        "".join(f"{on} {'0 ' * 19}{activity} 2\n" for on, activity in ((0, 11), (1, 11), (1, 15))), "DAY_2.txt"
    )
    midnight = to_ms(datetime(2000, 1, 2, tzinfo=UTC))
    assert recording.events.tolist()[20:] == [("home", "Ph1.wardrobe", midnight + 1_000, 1.0)]
    assert recording.labels[0] == Label("home", midnight, midnight + 2_000, "Sleeping")


@pytest.mark.parametrize(
    ("name", "events", "homes", "activities", "kinds"),
    [
        ("casas_month", 61_578, 1, 30, {"binary": 12}),
        ("casas_adlmr", 17_234, 1, 15, {"binary": 36, "firing": 1}),
        ("casas_adlnormal", 6_425, 1, 5, {"binary": 21, "numeric": 3, "state": 1}),
        ("aras_a", 104_545, 1, 27, {"binary": 20}),
        ("tihm", 1_030_559, 56, 0, {"firing": 8}),
    ],
)
def test_public_recordings_load_whole_with_their_dirt(data, name, events, homes, activities, kinds):
    recording = read_recording([data / name], ReadOptions())
    assert (len(recording.events), len(recording.events.home.names), len(recording.activities)) == (
        events,
        homes,
        activities,
    )
    assert Counter(sensor.kind for sensor in infer_layout(recording.events, "UTC").sensors) == kinds


def values_of(read, *texts, **options):
    rows = "".join(f"2025-01-13 07:15:0{at};power;{text}\n" for at, text in enumerate(texts))
    return [event[3] for event in read("time;sensor;value\n" + rows, **options).events.tolist()]


@pytest.mark.parametrize(
    "texts",
    [
        ("1.200", "-2,5", "1.234.567,25"),
        ("1,200", "-2.5", "1,234,567.25"),
        ("1 200", "\u22122,5", "1\u202f234\u202f567,25"),
        ("1'200", "2.5-", "1'234'567.25"),
        ("1200", "(2.5)", "1.23456725e6"),
    ],
)
def test_a_files_other_numbers_settle_its_marks(read, texts):
    assert values_of(read, *texts) == [1_200, -2.5, 1_234_567.25]


def test_an_option_settles_a_mark_that_the_file_does_not(read):
    assert [values_of(read, "1,234", decimal=mark) for mark in ("comma", "point")] == [[1.234], [1_234]]
    assert values_of(read, "1.234", "192.168.100.200") == [1.234, "192.168.100.200"]


@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_number_reads_back_with_any_marks(tmp_path_factory, hundredths, marks):
    path, text = tmp_path_factory.getbasetemp() / "number.csv", f"{hundredths / 100:,.2f}"
    path.write_text(f"time;sensor;value\n2025-01-13 07:15;power;{text.translate(str.maketrans(',.', marks))}\n")
    assert read_recording([path], ReadOptions()).events.number[0] == hundredths / 100


def test_a_name_that_the_service_would_refuse_is_left_out(read):
    recording = read(CLEAN + "2025-01-13T07:15:02Z,a,do\x00or,ON\n" + CLEAN.partition("\n")[2])
    assert "control character" in recording.notes[0] and len(recording.events) == 4


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items():
                sheet.write_row(at - 1, 1, row)
    return path


def test_a_workbook_reads_like_csv_whatever_surrounds_its_tables(tmp_path):
    moment = datetime.fromisoformat("2025-01-13T07:15")
    path = workbook(
        tmp_path / "book.xlsx",
        Cover={1: ["Kept from now on"], 2: ["Checked at the door"]},
        Doors={2: ["Door log"], 4: ["Time", "Home", "Sensor", "Value"], 5: [moment, "a", "door", "ON"]},
        Heat={1: ["Date", "Time", "Home", "heat"], 2: [moment.date(), moment.time().replace(second=1), "a", 21.5]},
    )
    recording = read_recording([path], ReadOptions())
    assert recording.events.tolist() == EXPECTED
    assert recording.notes == [f"{path}: passed over the sheets with no time column: Cover"]


def test_a_workbooks_bad_row_is_named_by_its_sheet_and_row(tmp_path):
    rows = {3: ["time", "sensor"], 4: ["soon", "door"]}
    with pytest.raises(InputError, match=r"sheet Log: .*\(line 4\)"):
        read_recording([workbook(tmp_path / "book.xlsx", Log=rows)], ReadOptions())


def test_a_workbook_with_a_far_stray_cell_is_refused_unread(tmp_path):
    rows = {1: ["time", "sensor"], 1_000_000: [None] * 9_000 + ["x"]}
    with pytest.raises(InputError, match="stray cells"):
        read_recording([workbook(tmp_path / "book.xlsx", Log=rows)], ReadOptions())


@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz", "data.xlsx", "data.npz", "data.zip"])
def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch, name):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 1_000)
    text, archive = (CLEAN * 100).encode(), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("member", text)
    with pytest.raises(InputError, match="unpacked; split it"):
        read({"data.csv": text, "data.csv.gz": gzip.compress(text)}.get(name, archive.getvalue()), name)


@given(
    st.binary() | st.text('time,sensor;\n"1.:T-\t ').map(str.encode),
    st.sampled_from(get_args(source.Format)),
    st.sampled_from(["csv", "json", "xlsx", "npz", "zip", "gz"]),
)
def test_no_content_crashes_any_reader(tmp_path_factory, content, name, suffix):
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_bytes(content)
    try:
        outcome = read_recording([path], ReadOptions(name))
    except InputError as error:
        outcome = str(error)
    assert str(path) in outcome if isinstance(outcome, str) else len(outcome.events)


def test_the_command_offers_every_format():
    assert get_type_hints(Data)["format"] == source.Format
