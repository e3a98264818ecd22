"""What an upload says about its results."""

import re
from typing import Annotated

import xxhash
from msgspec import json
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.domain.fields import DEFAULT_PROJECT, Chipset, LongText, Name, RunKind, Time, WebLink

MAX_SHARDS = 10_000


def _shard(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
        raise ValueError(f"must be i/n, with 1 <= i <= n <= {MAX_SHARDS}")
    return text


def _label(text: str) -> str:
    if not text.partition(":")[0] or ":" not in text:
        raise ValueError("must be name:value")
    return text


class Upload(BaseModel):
    # A misspelt parameter would otherwise file results under the wrong target without a word.
    model_config = ConfigDict(extra="forbid", frozen=True)

    suite: Name
    project: Name | None = Field(None, description="Default: the token's project, else `default`.")
    revision: Name | None = None
    revision_time: Time | None = Field(None, description="Orders revisions. Default: its first arrival.")
    subject: LongText | None = Field(None, description="The first line of the revision's message.")
    author: Name | None = Field(None, description="The revision's author.")
    branch: Name | None = Field(None, description="Without one, the run counts as on the main branch.")
    device: Name | None = None
    host: Name | None = None
    chipset: Chipset | None = None
    variant: Name | None = Field(None, description="A backend or build option, such as `level_zero`.")
    kind: RunKind = "device"
    driver: Name | None = None
    toolchain: LongText | None = None
    key: Name | None = Field(None, description="Uploads with one target, revision and key form one run.")
    attempt: int = Field(1, ge=1, le=1_000_000)
    shard: Annotated[str, AfterValidator(_shard)] | None = Field(None, description="`i/n`, from 1.")
    repeat: bool = Field(False, description="The attempts are repeats, made whatever the last one gave.")
    partial: bool = Field(False, description="Only some of the suite's tests were asked for.")
    base_revision: Name | None = Field(None, description="A pull request's merge base, for the gate.")
    base_revision_time: Time | None = Field(None, description="Places a merge base that was never tested.")
    exit_status: int = Field(
        0, description="The test command's. If no result explains it, the run is incomplete."
    )
    error: LongText | None = Field(None, description="Why the suite could not run, or could not finish.")
    url: WebLink | None = Field(None, description="The CI job.")
    lease: Name | None = Field(None, description="Set by a worker, for the results of a job.")
    job_uploads: int | None = Field(
        None, ge=1, le=1_000_000, description="Set by a worker: how many uploads its job makes."
    )
    label: list[Annotated[LongText, AfterValidator(_label)]] = Field([], max_length=100)

    @property
    def project_name(self) -> str:
        return self.project or DEFAULT_PROJECT

    @property
    def shard_number(self) -> int:
        return int(self.shard.split("/")[0]) if self.shard else 1

    @property
    def shard_count(self) -> int | None:
        return int(self.shard.split("/")[1]) if self.shard else None

    @property
    def labels(self) -> dict[str, str]:
        return dict(label.split(":", 1) for label in self.label)

    def request_digest(self, file_digests: list[bytes]) -> bytes:
        # Defaults are left out, so that a parameter added later does not change the digest.
        given = self.model_dump(mode="json", exclude_defaults=True) | {"project": self.project_name}
        return xxhash.xxh3_128_digest(json.encode((given, sorted(file_digests)), order="sorted"))

    def run_identity(self, target_id: int, with_toolchain: bool = False) -> bytes | None:
        if self.key is None:
            return None
        machine = None if self.shard else (self.device, self.driver)
        toolchain = [self.toolchain] if with_toolchain else []
        return xxhash.xxh3_128_digest(json.encode((target_id, self.revision, self.key, machine, *toolchain)))
