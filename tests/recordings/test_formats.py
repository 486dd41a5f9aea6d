import pickle
import zipfile

import numpy as np
import pytest
import scipy.io
import soundfile

import siftnode
from siftnode import SiftnodeError, read
from siftnode.recordings import ReadOptions, read_counts
from siftnode.signals import Signal
from tests.recordings.writers import PER_G, RATE, WRITERS, frame, save, shaking, write_lvm

# The file, its channels' count and unit, its length, its rate and its first value.
REAL = [
    ("labview_decimal_comma.lvm", 1, "m/s²", 10, 25600, 1.204792),
    ("labview_three_channels.lvm", 3, "g", 16384, 1023.54, 0.05253),
    ("catman_58_ascii.uff", 1, "m/s²", 13, 20000, -3.81956),
    ("dt9837_58_touching_numbers.uff", 1, "V^2", 66, 2000.23, -0.000309944),
    ("microphone_58b_binary.uff", 1, "Pa", 79292, 65535.95, -0.01475526),
    ("cooling_tower_pump.tdms", 3, "g", 10000, 5000, 0.039409004),
    ("phyphox_comma.csv", 3, "m/s²", 622, 100.74, 0.007499999832),
    ("arduino_serial_blank_lines.csv", 3, None, 2023, None, -0.387),
    ("esp32_mpu6050_counts.csv", 3, None, 3996, 333.0, 6216),
    ("actigraph_metadata_block.csv", 3, None, 30000, 100, 0.262),
    ("edge_impulse_coffee_machine.json", 3, None, 8160, 198.61, 0.146524429321289),
    ("analyser_two_channels_v5.mat", 2, None, 4096, 1280, 0.0300214),
    ("adxl356_semicolon_ragged.csv", 3, None, 4001, 20000, 0.87951905),
    ("cwru_three_channels.mat", 3, None, 121265, None, -0.08300435),
]


@pytest.mark.parametrize(("name", "count", "unit", "length", "rate", "first"), REAL)
def test_real_files(cli, real_formats, name, count, unit, length, rate, first):
    (found,) = cli("inspect", real_formats / name, "--json").objects
    assert (len(found["channels"]), found["channels"][0]["unit"]) == (count, unit)
    assert (found["samples"], found["missing"]) == (length, 0)
    assert found["rate"] == (rate and pytest.approx(rate, rel=3e-5))
    assert found["channels"][0]["first"] == pytest.approx(first, rel=1e-6)
    assert found["gaps"] == (16 if name.startswith("arduino") else 0)


def test_a_column_that_was_passed_over_can_be_asked_for(real_formats):
    force = read(real_formats / "labview_decimal_comma.lvm", channels="Excitation (Trigger)")
    assert force.samples[0, 0] == 0.914018


@pytest.mark.parametrize("unit", PER_G)
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_and_unit_gives_the_same_counts(tmp_path, name, unit):
    samples = shaking(400)
    path, options = save(tmp_path, name, samples, unit)
    counts = read_counts(path, ReadOptions(**options), Signal(RATE, ("x", "y", "z"), 4096, True))
    np.testing.assert_array_equal(counts, samples * 4096)
    recording = read(path, **options)
    assert (recording.rate, recording.stretches) == (RATE, (slice(0, 400),))


@pytest.mark.parametrize("resample", [None, 800])
def test_every_format_and_unit_gets_the_same_verdicts(tmp_path, resample):
    for label, tone in (("healthy", 50), ("loose", 110)):
        (tmp_path / "data" / label).mkdir(parents=True)
        save(tmp_path / "data" / label, "arrays.npz", shaking(20000, tone, seed=tone))
    model = siftnode.train(tmp_path / "data", model="elm", window=256, resample=resample).model
    samples = np.vstack([shaking(640, 50), shaking(640, 110)])

    def verdicts(name, unit):
        path, options = save(tmp_path, name, samples, unit)
        found = model.diagnose(path, ReadOptions(**options))
        return [(v["label"], v["nearest"], v["confidence"]) for v in found]

    expected = verdicts("pcm16.wav", "g")
    assert (expected[0][1], expected[-1][1]) == ("healthy", "loose")
    for name in WRITERS:
        for unit in PER_G:
            assert verdicts(name, unit) == expected, (name, unit)


@pytest.mark.parametrize(
    "name", [n for n in WRITERS if not n.endswith(("csv", "txt", "dat", "lvm"))]
)
@pytest.mark.parametrize("kept", [0.001, 0.02, 0.45, 0.98])
def test_a_truncated_file_gets_one_line(cli, tmp_path, name, kept):
    path, _ = save(tmp_path, name, shaking())
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert name in cli("inspect", path).failure


@pytest.mark.parametrize("suffix", ["csv", "wav", "mat", "npy", "xlsx", "tdms", "uff", "json"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n\n  \n", "no table of numbers"),
        (b"Pump 3, seen on 4 May.\nIt rattles at 1500 rpm.\n", "no table of numbers"),
        (b"x,y,z\n", "no table of numbers"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "neither text nor a known format"),
        (bytes(4096), "no table of numbers"),
    ],
    ids=["empty", "blank", "prose", "headings", "picture", "zeros"],
)
def test_what_is_no_recording_gets_one_line(cli, tmp_path, suffix, content, cause):
    (tmp_path / f"a.{suffix}").write_bytes(content)
    assert cause in cli("inspect", tmp_path / f"a.{suffix}").failure


def test_a_missing_file_and_a_folder(cli, tmp_path):
    assert "no such file" in cli("inspect", tmp_path / "a.wav").failure
    assert "folder" in cli("inspect", tmp_path).failure


@pytest.mark.parametrize("name", WRITERS)
def test_content_decides_over_a_wrong_name(tmp_path, caplog, name):
    path, options = save(tmp_path, name, shaking(50))
    expected = read(path, **options).samples
    wrong = path.rename(tmp_path / ("a.csv" if name.endswith("wav") else "a.wav"))
    np.testing.assert_array_equal(read(wrong, **options).samples, expected)
    assert "in spite of its name" in caplog.text


def test_eight_bit_wav_is_centred(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.array([-32768, 0, 256, 32512], np.int16), 100, "PCM_U8")
    assert read(tmp_path / "a.wav").samples[:, 0].tolist() == [-128, 0, 1, 127]


def test_wav_written_to_a_pipe_has_no_length_and_is_whole(tmp_path):
    path, _ = save(tmp_path, "pcm16.wav", shaking(100))
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    path.write_bytes(content)
    assert len(read(path).samples) == 100


def test_lvm_segments_with_a_pause_are_separate(tmp_path):
    write_lvm(tmp_path / "a.lvm", shaking(100), "g", pause=0.5)
    assert read(tmp_path / "a.lvm").stretches == (slice(0, 50), slice(50, 100))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pickles_are_never_loaded(tmp_path):
    trap = Touch(tmp_path / "ran")
    path, _ = save(tmp_path, "segments.lvm", shaking(20))
    (tmp_path / "segments.lvm.pkl").write_bytes(pickle.dumps(trap))
    read(path)
    np.save(tmp_path / "a.npy", np.array([trap]))
    np.savez(tmp_path / "a.npz", x=np.array([trap]))
    for name in ("a.npy", "a.npz"):
        with pytest.raises(SiftnodeError):
            read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_separate_recordings_in_one_file_are_listed(tmp_path):
    one, two = shaking(100)[:, 0], shaking(200)[:, 1]
    runs = {"before": {"vib": one, "fs": 100}, "after": {"vib": two, "fs": 200}}
    scipy.io.savemat(tmp_path / "a.mat", runs)
    with pytest.raises(SiftnodeError, match=r"before/vib, after/vib.*--channels"):
        read(tmp_path / "a.mat")
    after = read(tmp_path / "a.mat", channels="after/vib")
    assert (after.rate, after.samples[:, 0].tolist()) == (200, two.tolist())


def test_a_field_called_rate_is_not_the_sample_rate(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"bearing": {"gs": shaking()[:, 0], "rate": 25}})
    assert read(tmp_path / "a.mat").rate is None


def test_dates_in_a_workbook_give_the_rate(tmp_path):
    table = frame(shaking(300), "g").rename(columns={"Time (s)": "Time"})
    table["Time"] = np.datetime64("2024-03-04T13:00") + np.arange(300) * np.timedelta64(10, "ms")
    table.to_excel(tmp_path / "a.xlsx", index=False)
    recording = read(tmp_path / "a.xlsx")
    assert (recording.rate, recording.stretches) == (100, (slice(0, 300),))


def test_limits_are_checked_before_loading(tmp_path):
    with (tmp_path / "a.json").open("wb") as file:
        file.write(b'{"payload":')
        file.truncate(251_000_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.getinfo("sheet.xml").file_size = 600_000_000
    (tmp_path / "a.csv").write_text("0.5," * 100_000)
    for name, limit in (("a.json", "250 MB"), ("a.xlsx", "500 MB"), ("a.csv", "row per sample")):
        with pytest.raises(SiftnodeError, match=limit):
            read(tmp_path / name)
