"""What a checkout is like, and the git commands that make it so again."""

import hashlib
import shutil
from functools import cached_property
from pathlib import Path

import msgspec

from workers.client.git import Checkout
from workers.commands.terminal import warn
from workers.errors import WorkerError

ASIDE = "chipboard-aside"
# In the .git folder, while a person is in the middle of one of these.
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


class State(msgspec.Struct, frozen=True):
    commit: str | None
    branch: str | None
    # A digest of the changes to tracked files.
    changes: str | None

    def stands_at(self, other: "State | None") -> bool:
        return other is not None and (self.commit, self.branch) == (other.commit, other.branch)


# By their paths: each one's state, and its changes as a commit.
Submodules = dict[str, tuple[State, str | None]]


class Worktree(Checkout):
    @cached_property
    def git_folder(self) -> Path:
        return Path(self.run("rev-parse", "--absolute-git-dir"))

    def run(self, *arguments: str) -> str:
        if (answer := self.ask(*arguments)) is None:
            raise WorkerError(f"`git {' '.join(arguments)}` failed in {self.folder}.")
        return answer

    def state(self) -> State:
        head, branch = self.commit("HEAD"), self.ask("symbolic-ref", "--quiet", "HEAD")
        changes = self.ask("diff", "--binary", "--no-ext-diff", "--ignore-submodules", "HEAD", "--")
        return State(
            head.hash if head else None,
            branch and branch.removeprefix("refs/heads/"),
            hashlib.sha256(changes.encode()).hexdigest() if changes else None,
        )

    def changed(self, *selection: str) -> set[str]:
        names = self.run("diff", "--name-only", "--no-renames", "--ignore-submodules", "-z", *selection, "--")
        return set(filter(None, names.split("\0")))

    @property
    def has_conflicts(self) -> bool:
        return bool(self.ask("ls-files", "--unmerged"))

    def snapshot(self) -> str | None:
        """Its changes to tracked files, as a commit. It refuses what a commit cannot bring back."""
        for name, work in _UNFINISHED.items():
            if (self.git_folder / name).exists():
                raise WorkerError(f"A {work} is under way in {self.folder}. Finish or abort it first.")
        if (stash := self.ask("stash", "create")) is None:
            raise WorkerError(f"git cannot stash the changes in {self.folder}, as after `git add -N`.")
        return stash or None

    def stash(self, commit: str, why: str) -> None:
        self.run("stash", "store", "--message", why, commit)
        warn(f"Changes in {self.folder} are now in `git stash`, as {why!r}.")

    def go_to(self, *where: str, stash: str | None) -> None:
        """Whatever has changed in tracked files is lost."""
        self.run("checkout", "--quiet", "--force", *where, "--")
        if stash:
            self.run("stash", "apply", "--quiet", "--index", stash)

    def set_aside_what_is_in_the_way(self, commit: str) -> None:
        """git would refuse to replace an untracked file, and would replace an ignored one without a word."""
        for name in self.changed("--diff-filter=A", "HEAD", commit) - self.changed("HEAD"):
            aside = self.git_folder / ASIDE / name
            if (self.folder / name).is_file() and not aside.exists():
                aside.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.folder / name, aside)

    def bring_back_what_was_in_the_way(self) -> None:
        folder = self.git_folder / ASIDE
        for aside in [path for path in folder.rglob("*") if not path.is_dir()]:
            place = self.folder / (name := aside.relative_to(folder))
            if self.ask("ls-files", "--", f":(literal){name}"):
                warn(f"{place} is a tracked file now. The earlier one is {aside}.")
            else:
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(aside, place)

    def submodules(self) -> Submodules:
        paths = self.ask("submodule", "--quiet", "foreach", "--recursive", 'printf "%s\\0" "$displaypath"')
        inner = {path: Worktree(self.folder / path) for path in (paths or "").split("\0") if path}
        return {path: (one.state(), one.snapshot()) for path, one in inner.items()}

    def restore_submodules(self, found: Submodules) -> None:
        """Without force, since nothing has kept the changes that have come to them since."""
        for path, (state, stash) in found.items():
            inner = Worktree(self.folder / path)
            if not (inner.folder / ".git").exists() or inner.state() == state:
                continue
            where = [state.branch] if state.branch else ["--detach", state.commit or ""]
            if inner.ask("checkout", "--quiet", *where, "--") is None:
                warn(f"{inner.folder} could not be put back at {where[-1]}.")
            if stash is None or (changes := inner.state().changes) == state.changes:
                continue
            if changes or inner.ask("stash", "apply", "--quiet", "--index", stash) is None:
                inner.stash(stash, "Set aside for a bisection")
