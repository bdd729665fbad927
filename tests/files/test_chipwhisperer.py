"""ChipWhisperer projects, on disk and zipped."""

import io
import shutil
import zipfile

import numpy as np
import pytest

from leaklab._batch import TraceBatch
from support.cli import leaklab
from support.trace_files import (
    PUBLIC_TRACES,
    assert_same,
    needs_public_traces,
    notes_of,
    random_batch,
    read_all,
    refusal,
)

BATCH = random_batch(36, 5, np.float64)


def rows_of(wanted):
    return TraceBatch(
        0,
        BATCH.samples[wanted],
        None,
        {name: values[wanted] for name, values in BATCH.inputs.items()},
        {name: values[wanted] for name, values in BATCH.outputs.items()},
    )


@pytest.fixture
def project(tmp_path):
    """Twelve segments of three traces, with the oddities of real projects and one stale segment."""
    folder = tmp_path / "lab" / "run_data" / "traces"
    folder.mkdir(parents=True)
    listing = ["[Trace Management]"]
    for number in range(13):
        part = rows_of(np.arange(3 * number, 3 * number + 3) % 36)
        np.save(folder / f"{number}_traces.npy", np.vstack([part.samples, np.zeros(5)]))
        np.save(folder / f"{number}_textin.npy", part.inputs["plaintext"])
        np.save(folder / f"{number}_keylist.npy", part.inputs["key"])
        np.save(folder / f"{number}_textout.npy", part.outputs["ciphertext"])
        np.save(folder / f"{number}_knownkey.npy", np.array(None, object))
        (folder / f"config_{number}.cfg").write_text(
            f'[Trace Config]\nnumTraces = 3\nnumPoints = 5\nprefix = {number}_\nnotes = "5% off"\n'
        )
        listing += [f"tracefile{number} = run_data\\traces\\config_{number}.cfg"]
        listing += [f"enabled{number} = True"]
    listing[-2:] = ["[ChipWhisperer]", "[[General Settings]]", "Project Name = Untitled"]
    (tmp_path / "lab" / "run.cwp").write_bytes("\r\n".join(listing).encode())
    return tmp_path / "lab" / "run.cwp"


def segment_file(project, name):
    return project.parent / "run_data" / "traces" / name


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_segments_join_in_order_without_spare_rows_or_stale_files(project, tmp_path):
    assert_same(read_all(project), rows_of(slice(None)))
    assert notes_of(project) == ""
    for base in ("lab", "."):
        root = tmp_path if base == "lab" else project.parent
        archive = shutil.make_archive(tmp_path / "export", "zip", root, base)
        assert_same(read_all(archive), rows_of(slice(None)))


def test_disabled_and_missing_segments_are_reported(project):
    edit(project, "enabled1 = True", "enabled1 = False")
    segment_file(project, "config_2.cfg").unlink()
    segment_file(project, "3_traces.npy").unlink()
    assert_same(read_all(project), rows_of(np.r_[0:3, 12:36]))
    text = leaklab("info", project).out
    assert "1 of 12 segments left out as disabled: 1 (3 traces)" in text
    assert "2 of 12 segments left out as missing: 2 (no run_data/traces/config_2.cfg), 3 (" in text


def test_absolute_paths_from_another_machine(project):
    edit(project, "= run_data", "= C:\\Users\\someone\\run_data")
    assert len(read_all(project)) == 36


def test_a_project_without_its_data_folder(project):
    shutil.rmtree(project.parent / "run_data")
    assert "Keep a project's _data folder beside it" in refusal(project)


def test_keys_stored_as_a_pickle_are_left_out(project):
    np.save(segment_file(project, "4_keylist.npy"), np.array([None] * 3))
    assert list(read_all(project).inputs) == ["plaintext"]
    assert "gives no keys" in notes_of(project)


def test_arrays_that_disagree_with_their_settings(project):
    np.save(segment_file(project, "4_textin.npy"), np.zeros((2, 16), np.uint8))
    assert "4_textin.npy is damaged: it has 2 rows" in refusal(project)
    edit(segment_file(project, "config_0.cfg"), "numPoints = 5", "numPoints = 6")
    assert "0_traces.npy is damaged: it has 5 samples" in refusal(project)
    edit(segment_file(project, "config_0.cfg"), "numTraces = 3", f"numTraces = {10**15}")
    assert "says 1,000,000,000,000,000" in refusal(project)


def test_a_zip_of_something_else(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("readme.txt", "hello")
    assert "holds 0 ChipWhisperer projects" in refusal(tmp_path / "other.zip")


@needs_public_traces
@pytest.mark.parametrize("name", ["Tutorial_B5", "jittertime"])
def test_public_projects_equal_their_arrays(name):
    def array(ending):
        (path,) = (PUBLIC_TRACES / "chipwhisperer" / f"{name}_data").glob(f"*/*{ending}.npy")
        return np.load(path)

    inputs = {"plaintext": array("textin"), "key": array("keylist")}
    expected = TraceBatch(0, array("traces")[:50], None, inputs, {"ciphertext": array("textout")})
    assert expected.samples.shape == (50, 5_000)
    assert_same(read_all(PUBLIC_TRACES / "chipwhisperer" / f"{name}.cwp"), expected)


@needs_public_traces
def test_the_public_zip_gives_its_one_listed_segment():
    path = PUBLIC_TRACES / "ot-sca" / "aes_128_ecb_static.zip"
    with zipfile.ZipFile(path) as archive:
        (name,) = (member for member in archive.namelist() if member.endswith("46.27_0traces.npy"))
        expected = np.load(io.BytesIO(archive.read(name)))[:100]
    batch = read_all(path)
    assert (batch.samples.shape, batch.samples.dtype) == ((100, 1_200), np.uint16)
    np.testing.assert_array_equal(batch.samples, expected)
    assert len(np.unique(batch.inputs["plaintext"], axis=0)) == 1
