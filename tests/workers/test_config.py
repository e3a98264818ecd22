import pytest

from workers.config import load_config
from workers.errors import WorkerError


def test_paths_are_relative_to_the_file_however_it_was_saved(tmp_path):
    file = tmp_path / "chipboard.toml"
    file.write_bytes(b"\xef\xbb\xbf[toolchains]\r\nllvm = '../llvm'\r\n[suites.a]\r\npath = 'tests'\r\n")
    config = load_config(file)
    assert (config.toolchains.llvm, config.suites["a"].path) == (tmp_path.parent / "llvm", tmp_path / "tests")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"[suites.a", "Expected ']'"),
        (b"[suite.a]", "unknown field `suite`"),
        (b"[suites.a]\npath = 'x'\ntimeot = 3", r"\[suites.a\].*unknown field `timeot`"),
        (b"[suites.a]\npath = 'x'\ntimeout = 0", "timeout"),
        (b"[suites.a]\npath = 3", r"\[suites.a\].*path"),
        (b"[suites.a]\npath = '~nobody-here/x'", r"\[suites.a\].*path"),
        (b"[suites.a]", "either `path`"),
        (b"[suites.a]\ncommand = 'x'", "needs `results`"),
        (b"[suites.a]\npath = 'x'\nrevision_pattern = '('", "not a regular expression"),
        ("[toolchains]".encode("utf-16"), "utf-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    file = tmp_path / "chipboard.toml"
    file.write_bytes(text)
    with pytest.raises(WorkerError, match=message):
        load_config(file)


def test_only_a_file_that_was_named_must_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CHIPBOARD_CONFIG", raising=False)
    assert load_config().suites == {}
    monkeypatch.setenv("CHIPBOARD_CONFIG", "other.toml")
    with pytest.raises(WorkerError, match=r"other\.toml: No such file"):
        load_config()
