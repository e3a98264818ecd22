"""What a git checkout says about a revision."""

import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

DETACHED = "detached"


@dataclass(frozen=True)
class Checkout:
    """Every answer is None where there is no git, no repository or no such commit."""

    folder: Path

    def commit(self, name: str) -> str | None:
        return self._ask("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def time(self, commit: str) -> datetime | None:
        seconds = self._ask("log", "-1", "--no-show-signature", "--format=%ct", commit, "--")
        return datetime.fromtimestamp(int(seconds), UTC) if seconds else None

    def is_dirty(self) -> bool:
        return bool(
            self._ask("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=untracked")
        )

    def branch(self, commit: str) -> str:
        """Never empty, since a run with no branch counts as main."""
        if checked_out := self._ask("symbolic-ref", "HEAD"):
            return checked_out.removeprefix("refs/heads/")
        main = self.main_branch()
        return main if main and self.merge_base(commit, main) == commit else DETACHED

    def main_branch(self) -> str | None:
        if default := self._ask("symbolic-ref", "refs/remotes/origin/HEAD"):
            return default.removeprefix("refs/remotes/origin/")
        return next((name for name in ("main", "master") if self._tip(name)), None)

    def merge_base(self, commit: str, branch: str) -> str | None:
        tip = self._tip(branch)
        return self._ask("merge-base", commit, tip) if tip else None

    def merged_into(self, commit: str) -> str | None:
        """A merge's first parent, read from the commit itself since a shallow clone hides its parents."""
        header = (self._ask("cat-file", "commit", commit) or "").partition("\n\n")[0]
        parents = [line.removeprefix("parent ") for line in header.splitlines() if line.startswith("parent ")]
        return parents[0] if len(parents) > 1 else None

    def _tip(self, branch: str) -> str | None:
        return self.commit(f"refs/remotes/origin/{branch}") or self.commit(f"refs/heads/{branch}")

    def _ask(self, *arguments: str) -> str | None:
        command = ["git", "--no-optional-locks", "-C", str(self.folder), *arguments]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", timeout=120, check=True)
        except (OSError, subprocess.SubprocessError):
            return None
        return done.stdout.strip() or None
