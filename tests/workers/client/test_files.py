import bz2
import shutil

import pytest

from app.zstd import zstd
from workers.bundle import RunInfo, write_bundle
from workers.client.files import select
from workers.errors import WorkerError

RESULTS = {
    "junit.xml": b"<?xml version='1.0'?>\n<testsuites>",
    "deep/wide.XML": "<testsuite name='a'>".encode("utf-16"),
    "lit.json": b'{"__version__": [23, 1, 8], "tests": []}',
    "cts.json": b'{\n\t"cmd": "test_basic",\n\t"results": {}}',
    "piglit/results.json.bz2": bz2.compress(b'{"results_version": 10}'),
    "deqp/results.csv.zst": zstd.compress(b"dEQP-VK.api.a,Pass,0.1\n"),
    "job.txt": b"[1/9] Building\n" * 10_000 + b"[ RUN      ] Scan.Sum\n",
    "catch.xml": b'<Catch2TestRun name="t">',
    "bench.json": b'{"context": {"num_cpus": 8',
    "nvbench.json": b'{"meta": {"argv": ["copy"], "version": {"nvbench": {"major": 0}}}',
    "pytest-benchmark.json": b'{\n    "machine_info": {\n        "node": "a"',
    "console.log": b"-- Testing: 3 tests, 2 workers --\n",
}
OTHERS = {
    "coverage.xml": b"<coverage/>",
    "lint.json": b'{"results": [{"rule": "x"}], "tests": {}}',
    "times.csv": b"name,seconds\na,1\n",
    "build.log": b"ninja: no work to do",
    "LastTest.log": b"Start testing: Jan 06\n[ RUN      ] Scan.Sum\n",
    "core": b"\x7fELF",
    "deqp/failures.csv": b"dEQP-VK.api.b,Fail\n",
    "deqp/c1.r1.qpa": b"#beginSession",
}


@pytest.fixture
def folder(tmp_path):
    for name, content in (RESULTS | OTHERS | {".cache/old.xml": b"<testsuite>"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "loop").symlink_to(tmp_path)
    return tmp_path


def names(*arguments):
    return [file.name for file in select(map(str, arguments)).result_files()]


def test_a_folder_gives_its_results_and_bundles(folder):
    bundle = write_bundle(folder, RunInfo(suite="s"), [])
    assert sorted(names(folder)) == sorted(RESULTS)
    assert select([str(folder)]).bundles == [bundle]


def test_a_named_file_is_taken_once_whatever_it_holds(folder):
    (folder / "odd[1].xml").touch()
    assert names(folder / "odd[1].xml", folder / "co*.xml", folder / "loop/odd*") == [
        "loop/odd[1].xml",
        "coverage.xml",
    ]


def test_a_packed_file_is_unpacked_or_refused_by_name(folder):
    path = folder / "piglit/results.json.bz2"
    [file] = select([str(path)]).result_files()
    with file.open() as content:
        assert content.read() == b'{"results_version": 10}'
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(WorkerError, match=r"results\.json\.bz2"), file.open() as content:
        content.read()


@pytest.mark.parametrize(("argument", "cause"), [("*.qpa", "no file matches"), ("empty", "holds no result")])
def test_an_argument_that_leads_to_nothing_is_an_error(folder, argument, cause):
    (folder / "empty").mkdir()
    with pytest.raises(WorkerError, match=cause):
        names(folder / "junit.xml", folder / argument)


def test_an_empty_argument_is_not_the_current_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(WorkerError, match="no file matches"):
        names("")


def test_a_folder_names_all_that_it_leaves_out(folder):
    left_out = {str(path.relative_to(folder)) for path in select([str(folder)]).passed_over}
    assert left_out == {*OTHERS, ".cache", "loop"}


def test_a_folders_archives_are_sent_if_they_hold_results(tmp_path):
    for name, member in (("artifact", "junit.xml"), ("sources", "build.log")):
        (tmp_path / name).mkdir()
        (tmp_path / name / member).write_bytes((RESULTS | OTHERS)[member])
        for kind in ("zip", "gztar"):
            shutil.make_archive(str(tmp_path / "out" / name), kind, tmp_path / name)
    assert names(tmp_path / "out") == ["artifact.tar.gz", "artifact.zip"]


def test_a_report_that_was_never_filled_is_not_merely_left_out(folder):
    (folder / "crashed.xml").write_bytes(bytes(4096))
    assert select([str(folder)]).blank == [folder / "crashed.xml"]
