"""What an upload says about its results."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

import xxhash
from msgspec import json
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from app.hardware.chipsets import canonical_chipset

DEFAULT_PROJECT = "default"
MAX_SHARDS = 10_000

RunKind = Literal["device", "compile"]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _web_link(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s\0]+", text, re.IGNORECASE):
        raise ValueError("must be an http:// or https:// link")
    return text


def _shard(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
        raise ValueError(f"must be i/n, with 1 <= i <= n <= {MAX_SHARDS}")
    return text


def _label(text: str) -> str:
    if not text.partition(":")[0] or ":" not in text:
        raise ValueError("must be name:value")
    return text


def _restore_plus(value: object) -> object:
    """The + of a time zone reads as a space when it is pasted into a URL."""
    return re.sub(r"(:\d\d(?:\.\d+)?) +(\d\d:?\d\d)$", r"\1+\2", value) if isinstance(value, str) else value


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 9999:
        raise ValueError("must be a time between 1970 and 9998")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Name = Annotated[str, StringConstraints(min_length=1, max_length=255), AfterValidator(_without_nul)]
LongText = Annotated[str, StringConstraints(min_length=1, max_length=8000), AfterValidator(_without_nul)]
WebLink = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_web_link)]
Time = Annotated[datetime, BeforeValidator(_restore_plus), AfterValidator(_in_utc)]


class Upload(BaseModel):
    # A misspelt parameter would otherwise file results under the wrong target without a word.
    model_config = ConfigDict(extra="forbid", frozen=True)

    suite: Name
    project: Name | None = Field(None, description="Default: the token's project, else `default`.")
    revision: Name | None = None
    revision_time: Time | None = Field(None, description="Orders revisions. Default: its first arrival.")
    branch: Name | None = Field(None, description="Without one, the run counts as on the main branch.")
    device: Name | None = None
    host: Name | None = None
    chipset: Annotated[Name, AfterValidator(canonical_chipset)] | None = None
    variant: Name | None = Field(None, description="A backend or build option, such as `level_zero`.")
    kind: RunKind = "device"
    driver: Name | None = None
    toolchain: LongText | None = None
    key: Name | None = Field(None, description="Uploads with one target, revision and key form one run.")
    attempt: int = Field(1, ge=1, le=1_000_000)
    shard: Annotated[str, AfterValidator(_shard)] | None = Field(None, description="`i/n`, from 1.")
    partial: bool = Field(False, description="Only some of the suite's tests were asked for.")
    base_revision: Name | None = Field(None, description="A pull request's merge base, for the gate.")
    error: LongText | None = Field(None, description="Why the suite could not run, or could not finish.")
    url: WebLink | None = Field(None, description="The CI job.")
    lease: Name | None = Field(None, description="Set by a worker, for the results of a job.")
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

    def run_identity(self, target_id: int) -> bytes | None:
        if self.key is None:
            return None
        machine = None if self.shard else (self.device, self.driver)
        return xxhash.xxh3_128_digest(json.encode((target_id, self.revision, self.key, machine)))
