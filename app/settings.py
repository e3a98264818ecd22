"""The service's settings, read from CHIPBOARD_* variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

GIB = 2**30


def sqlite_url(folder: Path | None = None) -> str:
    return f"sqlite:///{(folder or user_data_path('chipboard')).absolute() / 'chipboard.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CHIPBOARD_", env_ignore_empty=True)

    db: str = Field(default_factory=sqlite_url, repr=False)
    public_url: str | None = None
    private: bool = False
    max_upload_bytes: PositiveInt = 2 * GIB
    max_unpacked_bytes: PositiveInt = 2 * GIB
    max_results: PositiveInt = 5_000_000
    gate_lost_share: float = Field(default=0.05, ge=0, le=1)
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = None
