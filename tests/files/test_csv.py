"""CSV as oscilloscopes and spreadsheets save it."""

import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaklab
from leaklab._files import limits
from leaklab._files.text import parser
from support.trace_files import (
    PUBLIC_TRACES,
    assert_same,
    needs_public_traces,
    notes_of,
    random_batch,
    read_all,
    refusal,
)

WAVE = [0.25, -1.5, 0.125, 2.0, -0.75, 0.5]
ROWS = [[3, 9, 4, 1], [7, 2, 8, 8], [5, 6, 0, 2], [1, 1, 9, 4], [8, 3, 2, 7], [2, 8, 5, 5]]


def each_sample(form):
    return "".join(form.format(i=i, t=i * 2e-6 - 4e-6, v=v) + "\n" for i, v in enumerate(WAVE))


def each_row(form="{row}"):
    lines = (form.format(i=i, row=",".join(map(str, row))) for i, row in enumerate(ROWS))
    return "\n".join(lines) + "\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "set.csv").write_text(text, "utf-8")
        return tmp_path / "set.csv"

    return save


SCOPES = {
    "settings above": "Model,MSO\nRecord Length,6\nSample Interval,2e-6\n\nTIME,CH1\n"
    + each_sample("{t:e},{v}"),
    "settings beside": f"Record Length,6,,-6e-6,{WAVE[0]},\nSource,CH1,,-4e-6,{WAVE[1]},\n"
    + "".join(f",,,{i * 2e-6 - 2e-6:e},  {v},\n" for i, v in enumerate(WAVE[2:])),
    "start and increment": "X,CH1,Start,Increment,\nSequence,Volt,-4e-06,2e-06\n"
    + each_sample("{i},{v:e},"),
    "numbered channel": "x-axis,1\nsecond,Volt\n" + each_sample("{t:+E},{v:+E}"),
    "units, in German": "Zeit;Kanal A\n(µs);(mV)\n\n" + each_sample("{i};{v}").replace(".", ","),
    "time last": "CH1,Time\n" + each_sample("{v},{t:e}"),
    "no heading": each_sample("{t:e}\t{v}"),
    "values alone": each_sample("{v}"),
    "values alone, with commas": "Spannung\n" + each_sample("{v:.3f}").replace(".", ","),
    "a closing remark": "Time (s),Voltage (V)\n" + each_sample("{t:e},{v}") + "End of data\n",
}


@pytest.mark.parametrize("name", SCOPES)
def test_a_scopes_export_is_one_trace(saved, name):
    assert read_all(saved(SCOPES[name])).samples.tolist() == [WAVE]


TABLES = {
    "bare": each_row(),
    "titled": "Capture 7\n\ns0,s1,s2,s3\n" + each_row(),
    "pandas": ",0,1,2,3\n" + each_row("{i},{row}"),
    "pandas without index": "0,1,2,3\n" + each_row(),
    "savetxt": "# four samples\n" + each_row().replace(",", "  "),
    "numbered": "Trace no.,a,b,c,d\n" + each_row("{i},{row}"),
    "labelled": each_row("run {i},{row}"),
    "with strays": "time,s0,s1,s2,s3,temperature\n" + each_row("1{i},{row},21.5"),
    "excel": "sep=;\n" + each_row("{row},,\n,,,").replace(",", ";"),
    "joined": "s0,s1,s2,s3\n" + each_row("{row}\n\ufeffs0,s1,s2,s3"),
    "in columns": "time," + ",".join(f"trace {i}" for i in range(6)) + "\n"
    + "".join(f"{i},{','.join(map(str, c))}\n" for i, c in enumerate(zip(*ROWS, strict=True))),
    "segments": "Scope,1,Waveform\nSegments,6,SegmentSize,4\nSegment,TrigTime,Since\n#1,now,0\n"
    + "Time,Ampl\n"
    + "".join(f"{i}e-9,{v}\n" for row in ROWS for i, v in enumerate(row)),
}  # fmt: skip


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_its_traces_and_nothing_else(saved, name):
    samples = read_all(saved(TABLES[name])).samples
    assert (samples.tolist(), samples.dtype) == (ROWS, np.int16)


@given(
    delimiter=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    traces=st.sampled_from([1, 2, 5, 450]),
    samples=st.integers(1, 6),
)
def test_any_dialect_reads_alike(
    tmp_path, monkeypatch, delimiter, comma, encoding, ending, quoting, traces, samples
):
    monkeypatch.setattr(parser, "_BLOCK_CELLS", 100)
    batch = random_batch(traces, samples, np.float64)
    data = {**batch.inputs, **batch.outputs}
    with (tmp_path / "set.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
        writer.writerow(["Messung à 5 µs"])
        writer.writerow([*data, *(f"s{i}" for i in range(samples)), "class"])
        for row, values in enumerate(batch.samples.tolist()):
            numbers = (str(value).replace(".", "," if comma else ".") for value in values)
            blocks = (bytes(values[row]).hex() for values in data.values())
            writer.writerow([*blocks, *numbers, batch.classes[row]])
    assert_same(read_all(tmp_path / "set.csv"), batch)


def test_bytes_in_columns_of_their_own_are_no_samples(saved):
    batch = read_all(saved("pt0,pt1,s0,s1\n" + each_row()))
    assert batch.inputs["plaintext"].tolist() == [row[:2] for row in ROWS]
    assert batch.samples.tolist() == [row[2:] for row in ROWS]


def test_numbered_headings_give_the_order(saved):
    batch = read_all(saved("pt10,pt2,s10,s9\n" + each_row()))
    assert batch.inputs["plaintext"].tolist() == [[row[1], row[0]] for row in ROWS]
    assert batch.samples.tolist() == [[row[3], row[2]] for row in ROWS]


def test_a_guess_at_the_direction_is_stated(saved):
    path = saved(each_row())
    assert "--csv-traces columns" in notes_of(path)
    assert notes_of(path, csv_traces="rows") == ""
    assert read_all(path, csv_traces="columns").samples.T.tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "option", "readings"),
    [
        ("1,250;2,500\n", "csv_decimal", {"comma": [[1.25, 2.5]], "point": [[1250, 2500]]}),
        ("998;1.024\n", "csv_decimal", {"comma": [[998, 1024]], "point": [[998, 1.024]]}),
        ("1,25\n2,5\n", "csv_decimal", {"comma": [[1.25, 2.5]], "point": [[1, 25], [2, 5]]}),
        (
            each_row("{i},{row}"),
            "csv_traces",
            {"rows": ROWS, "columns": np.transpose(ROWS).tolist()},
        ),
        (
            "Time,CH1,CH2\n" + each_sample("{t:e},{v},5"),
            "csv_channel",
            {"ch1": [WAVE], "CH2": [[5] * 6]},
        ),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(saved, text, option, readings):
    path = saved(text)
    assert f"--{option.replace('_', '-')}" in refusal(path)
    for value, expected in readings.items():
        assert read_all(path, **{option: value}).samples.tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (each_row() + "1,2", "line 7 has 2 values, and others have 4"),
        (each_row() + "1,2,3,4,5", "line 7 has 5 values"),
        ("1,2,3\n" + each_row(), "line 1 has 3 values"),
        ("4,x,3,9\n" + each_row(), "line 1, column 2: 'x' is no number"),
        (each_row() + "1,,3,4", "line 7, column 2: the cell is empty"),
        (each_row() + "#N/A,2,3,4", "line 7, column 1: '#N/A' is no number"),
        (each_row("run,{row}") + '"' + each_row("run,{row}"), "line 7: a quotation mark"),
        ("Time,CH1\nn/a,1\n" + each_sample("{t:e},{v}"), "line 2, column 1: 'n/a' is no number"),
        ("Time,CH1\n" + each_sample("{t:e},"), "has no column of samples"),
        (each_row() + "1,2_0,3,4", "'2_0' is no number"),
        (each_row() + "1,2,NaN,4", "trace 6, sample 2 (counted from 0), has NaN"),
        ("t,v\n" + each_sample("{i},{v}") + "9,-inf", "trace 0, sample 6"),
        (each_row() + "gap\n" + each_row(), "line 7: 'gap' is among the samples"),
        (each_row("run {i},{row}") + "Total,26,29,28,27", "line 7 is a summary"),
        ("0,5;1,5\n" * 3 + "0.5;1,5\n", "line 4, column 1: '0.5' is no number"),
        ("Time,CH1\n" + each_sample("{t:e},{v}") * 2, "line 8: the time starts again"),
        ("just some words\n", "has no numbers"),
    ],
)
def test_a_bad_line_is_named_and_never_skipped(saved, text, cause):
    message = refusal(saved(text))
    assert cause in message
    assert "set.csv" in message


def test_an_endless_line_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 100)
    assert "a line of over 100 characters" in refusal(saved("1," * 100))


def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    for number in range(12):
        (tmp_path / f"C1trace{number}.CSV").write_text(f"Time,Ampl\n0,{number}\n1,0.5\n")
    (tmp_path / "classes.csv").write_text("0\n1\n" * 6)
    batch = read_all(tmp_path, classes=tmp_path / "classes.csv")
    assert batch.samples.tolist() == [[number, 0.5] for number in range(12)]
    assert batch.classes.tolist() == [0, 1] * 6
    assert "Not read: classes.csv." in leaklab.info(tmp_path).notes
    (tmp_path / "C2trace0.CSV").write_text("Time,Ampl\n0,1\n1,2\n")
    assert "channels 1 and 2" in refusal(tmp_path)


def numbered_files(folder, names):
    for value, name in enumerate(names):
        (folder / f"{name}.csv").write_text(f"Time,Ampl\n0,{value}\n1,0.5\n")
    return [[value, 0.5] for value in range(len(names))]


@pytest.mark.parametrize("numbers", [range(80), range(1, 81), range(3), range(7, 10)])
def test_files_numbered_after_a_c_are_traces(tmp_path, numbers):
    expected = numbered_files(tmp_path, [f"c{number}" for number in numbers])
    assert read_all(tmp_path).samples.tolist() == expected


def test_a_few_files_may_be_channels_or_traces(tmp_path):
    expected = numbered_files(tmp_path, ["CH1", "CH2"])
    assert re.search("channels 1 and 2.*--files", refusal(tmp_path))
    assert read_all(tmp_path, csv_traces="columns").samples.tolist() == expected
    assert read_all(tmp_path, files="*.csv").samples.tolist() == expected
    assert read_all(tmp_path, files="ch2*").samples.tolist() == expected[1:]


def test_channels_under_one_heading_are_chosen_by_number(saved):
    path = saved("Time (s),Voltage (V),Voltage (V)\n" + each_sample("{t:e},{v},5"))
    assert "several channels: 2 'Voltage (V)', 3 'Voltage (V)'" in refusal(path)
    assert "2 channels 'Voltage'" in refusal(path, "--csv-channel", "Voltage")
    assert read_all(path, csv_channel="2").samples.tolist() == [WAVE]


def test_volts_and_millivolts_are_never_mixed(tmp_path):
    files = [tmp_path / "run1.csv", tmp_path / "run2.csv"]
    for file, above in zip(files, ["Time,A\n(us),(mV)\n", "Time,A (V)\n"], strict=True):
        file.write_text(above + each_sample("{i},{v}"))
    assert re.search("run1.csv has samples in mV, .*run2.csv has samples in V", refusal(tmp_path))
    with pytest.raises(leaklab.InputError, match=r"in mV, and .* in V"):
        leaklab.ttest(*files)


def test_what_is_not_text_is_refused(tmp_path):
    np.savez(tmp_path / "book.npz", np.zeros(9))
    assert "set.csv is not text" in refusal((tmp_path / "book.npz").rename(tmp_path / "set.csv"))


LONG = np.random.default_rng(0).normal(size=(20, 2)).round(3)
CHANNELS = {
    "no heading": ("", "{t:e},{a},{b}", "2"),
    "nor a time": ("", "{a},{b}", "1"),
    "names without a time": ("power,trigger\n", "{a},{b}", "power"),
    "digital lines": (
        "Time,CH1," + ",".join(f"D{line}" for line in range(16)) + "\n",
        "{t:e},{a}" + ",0,1" * 8,
        "CH1",
    ),
    "numbered": ("Time,V1,V2\n", "{t:e},{a},{b}", "V1"),
    "named above": ("Data,CH 1,CH 2\nScale =,1,2\nTime (s),U (V),U (V)\n", "{t:e},{a},{b}", "CH 1"),
}


@pytest.mark.parametrize("name", CHANNELS)
def test_channels_are_never_taken_for_traces_or_samples(saved, name):
    above, form, channel = CHANNELS[name]
    lines = (form.format(t=at * 1e-9, a=a, b=b) + "\n" for at, (a, b) in enumerate(LONG))
    path = saved(above + "".join(lines))
    assert "--csv-channel" in refusal(path)
    assert read_all(path, csv_channel=channel).samples.tolist() == [LONG[:, 0].tolist()]


def test_channels_in_lines_or_in_files_of_their_own(saved, tmp_path):
    assert "several channels: CH0, CH1" in refusal(saved(each_row("CH{i},{row}")))
    saved("Time,CH1\n" + each_sample("{t:e},{v}"))
    (tmp_path / "other.csv").write_text("Source,CH2\nTime,Ampl\n" + each_sample("{t:e},{v}"))
    assert re.search("channel 2, .*channel 1", refusal(tmp_path))


@pytest.mark.parametrize(
    ("above", "unit"),
    [
        ("Time,U/mV\n", "mV"),
        ("time_s,ch1_mv\n", "mV"),
        ("Time,U in microvolts\n", "uV"),
        ("Time,CH1\nsecond,nV\n", "nV"),
        ("Vertical Units,mV\nTime,CH1\n", "mV"),
        ("# Unit: mA\nTime,CH1\n", "mA"),
        ("Time,Channel A\n", None),
    ],
)
def test_a_unit_is_found_however_it_is_written(saved, above, unit):
    assert leaklab.info(saved(above + each_sample("{t:e},{v}"))).provenance.get("unit") == unit


@needs_public_traces
@pytest.mark.parametrize(
    ("name", "channel", "first"),
    [("DS1052E.csv", "CH 1", 1.72), ("rs_rtp_05.Wfm.csv", "3", 0.00119874)],
)
def test_public_exports_ask_for_a_channel(name, channel, first):
    path = PUBLIC_TRACES / "rigolwfm" / name
    assert "has several channels" in refusal(path)
    (trace,) = read_all(path, csv_channel=channel).samples
    assert trace[0] == first
