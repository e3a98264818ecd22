"""What a bisection reads from a host's checkout, and how it leaves it."""

from contextlib import contextmanager
from threading import Event

import pytest

from tests.workers.agent.repository import Repository
from workers.agent.bisecting import commits_between
from workers.agent.loan import Loan, end_loan, put_checkouts_back
from workers.bundle import RunInfo
from workers.client.git import Checkout
from workers.config import Config, Suite
from workers.errors import WorkerError
from workers.runners.catalog import known_suites


@pytest.fixture
def source(tmp_path):
    source = Repository(tmp_path / "source")
    files = {"local": "", "generated": ""}
    source.commits = [source.commit(f"Change {n}", files | {"kernel": str(n)}) for n in range(3)]
    build = 'git checkout -q --detach "$CHIPBOARD_REVISION" && cp kernel ../built'
    suites = {
        "built": Suite(
            path=source.folder / "gone", directory=source.folder, prepare=build, revision_pattern=".*"
        ),
        "beside": Suite(path=source.folder / "gone"),
    }
    source.config = Config(suites=suites)
    return source


@contextmanager
def probing(source, number, cancel=None):
    loan = Loan(source.folder, source.config, cancel or Event())
    with loan.held(), loan.moving("built", RunInfo(revision=source.commits[number])):
        yield


def tidy_probe(source, number, meanwhile=lambda: None):
    with probing(source, number):
        source.git("checkout", "--force", "--detach", source.commits[number])
        meanwhile()


def probe(source, number, *moves, is_killed=False):
    cancel = Event()
    with probing(source, number, cancel):
        source.git(*moves or ("checkout", "--detach"), source.commits[number])
        (source.folder / "generated").write_text("by the build")
        if is_killed:
            (source.folder / ".git/index.lock").touch()
            cancel.set()


@pytest.mark.parametrize(
    "moves", [("checkout", "--detach"), ("reset", "--hard"), ("checkout", "-fB", "main")]
)
def test_the_branch_and_uncommitted_changes_come_back(source, moves):
    (source.folder / "local").write_text("staged")
    source.git("add", "local")
    (source.folder / "local").write_text("not staged")
    (source.folder / "untracked").touch()
    found = source.state()
    probe(source, 0, *moves)
    probe(source, 1, *moves)
    put_checkouts_back(source.config)
    assert source.state() == found


def test_changes_that_are_in_a_probes_way_are_set_aside_and_never_lost(source):
    (source.folder / "kernel").write_text("an experiment")
    found = source.state()
    probe(source, 0)
    assert (source.folder / "kernel").read_text() == "0"
    put_checkouts_back(source.config)
    assert source.state() == found

    probe(source, 0)
    source.git("checkout", "-f", "main")  # somebody takes over
    probe(source, 1)
    assert "an experiment" in source.git("stash", "show", "-p")


def test_after_a_kill_what_may_be_a_persons_changes_is_kept_in_the_stash(source):
    found = source.state()
    probe(source, 0, is_killed=True)
    put_checkouts_back(source.config)
    assert source.state()[:2] == found[:2]
    assert "by the build" in source.git("stash", "show", "-p")


def test_a_checkout_that_a_person_has_taken_over_is_left_alone(source):
    probe(source, 0)
    (source.folder / "local").write_text("an experiment")
    theirs = source.state()
    put_checkouts_back(source.config)
    assert source.state() == theirs


@pytest.mark.parametrize("is_during", [True, False])
def test_an_edit_during_a_probe_or_between_two_goes_to_the_stash(source, is_during):
    def edit():
        (source.folder / "local").write_text("a thought")

    found = source.state()
    tidy_probe(source, 0)
    tidy_probe(source, 1, edit) if is_during else edit()
    tidy_probe(source, 0)
    put_checkouts_back(source.config)
    assert source.state()[:2] == found[:2] and "a thought" in source.git("stash", "show", "-p")


def test_what_may_be_a_builds_changes_can_be_had_back(source):
    probe(source, 0)
    put_checkouts_back(source.config)
    assert "by the build" in source.git("stash", "show", "-p", "CHIPBOARD_CHANGES")


def test_a_commit_that_is_made_during_a_probe_stays_and_spoils_the_probe(source):
    def commit():
        source.git("checkout", "main")
        source.commits.append(source.commit("A thought"))

    tidy_probe(source, 0)
    with pytest.raises(WorkerError, match="did not stay"):
        tidy_probe(source, 1, commit)
    probe(source, 0, "reset", "--hard")
    put_checkouts_back(source.config)
    assert source.git("rev-parse", "main", "HEAD").split() == [source.commits[-1]] * 2


def test_a_probe_fails_if_its_checkout_did_but_not_if_prepare_never_checks_out(source):
    for number in 0, 1:
        with probing(source, number):
            pass
    tidy_probe(source, 0)
    with pytest.raises(WorkerError, match="never got there"), probing(source, 1):
        pass


@pytest.mark.parametrize("ignored", ["local", ""])
def test_a_file_that_an_older_commit_tracks_comes_back(source, ignored):
    source.git("rm", "local")
    source.commit("Leave it to each host", {".gitignore": ignored})
    (source.folder / "local").write_text("this host's")
    probe(source, 0)
    put_checkouts_back(source.config)
    assert (source.folder / "local").read_text() == "this host's"


def test_a_merge_that_is_under_way_is_not_touched(source):
    source.git("checkout", "-qb", "topic", source.commits[0])
    source.git("merge", "--no-commit", "--no-ff", "main")
    found = source.state()
    with pytest.raises(WorkerError, match="A merge is under way"):
        probe(source, 1)
    assert source.state() == found


def test_a_conflict_that_prepare_leaves_stops_neither_the_next_probe_nor_the_return(source):
    found = source.state()
    for _ in range(2):
        with probing(source, 0):
            source.git("checkout", "--detach", source.commits[0])
            with pytest.raises(AssertionError):
                source.git("cherry-pick", source.commits[2])
    put_checkouts_back(source.config)
    assert source.state() == found


def test_a_submodule_gets_its_branch_and_its_changes_back(source):
    inner = Repository(source.folder / "lib")
    older, _ = (inner.commit(text, {"code": text, "notes": ""}) for text in ("old", "new"))
    source.git("submodule", "add", "./lib")
    source.commit("Add a library")
    (inner.folder / "notes").write_text("a thought")
    found = inner.state()
    tidy_probe(source, 1, lambda: inner.git("checkout", "--force", older))
    put_checkouts_back(source.config)
    assert inner.state() == found


def test_a_suite_that_shares_the_build_never_gets_a_probes(source):
    found = source.state()
    probe(source, 0)
    end_loan(known_suites(source.config)["beside"], source.config, Event())
    assert (source.state(), (source.folder.parent / "built").read_text()) == (found, "2")
    assert not Loan(source.folder, source.config, Event()).is_open


def test_commits_are_listed_along_first_parents(source, tmp_path):
    first, second, third = source.commits
    source.git("checkout", "-qb", "topic", first)
    change = source.commit("Ünïcode <b>\n\nMore", {"topic": ""})
    source.git("merge", "-q", "-m", "Merge main", "main")
    merge, checkout = source.git("rev-parse", "HEAD"), Checkout(source.folder)

    def listed(good, bad):
        return [commit.hash for commit in commits_between(checkout, good, bad)]

    assert listed(first[:8], third) == [first, second, third]
    # Its merge base is no first parent of a branch that has merged main.
    assert listed(third, merge) == [first, change, merge]
    assert commits_between(checkout, first, change)[1][2:] == ("ci", "Ünïcode <b>")
    for good, bad, why in ((third, first, "not the later"), ("--all", third, "no commit --all")):
        with pytest.raises(WorkerError, match=why):
            listed(good, bad)

    source.git(
        "clone", "-q", "--depth=1", "--no-single-branch", f"file://{source.folder}", tmp_path / "shallow"
    )
    with pytest.raises(WorkerError, match="shallow"):
        commits_between(Checkout(tmp_path / "shallow"), third, merge)
