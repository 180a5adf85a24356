"""Reads the operator's settings from the variables that begin with CODE_QUORUM_TEAM_."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from quorum.core.errors import UsageError
from quorum.core.system.paths import state_folder

PREFIX = "CODE_QUORUM_TEAM_"
_NEEDS = {
    "smtp_host": "mail_from",
    "smtp_user": "smtp_password",
    "github_client_id": "github_client_secret",
    "github_client_secret": "github_client_id",
    "old_secret_key": "secret_key",
    "seat_model": "seat_base_url",
    "seat_base_url": "seat_model",
}


def _address(typed: str) -> str:
    try:
        return str(HttpUrl(typed)).rstrip("/")
    except ValidationError:
        raise ValueError("it is not an address that begins with https:// or http://") from None


def _origin(typed: str) -> str:
    if typed.count("/") > 2 or set(typed) & set("@?#"):
        raise ValueError("it must have no path, as in https://quorum.example.com")
    return typed


WebAddress = Annotated[str, AfterValidator(_address)]


class TeamSettings(BaseSettings):
    """docs/team.md describes each setting."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, str_strip_whitespace=True, frozen=True
    )

    public_url: Annotated[WebAddress, AfterValidator(_origin)] | None = None
    database_url: SecretStr | None = None
    data_folder: Path = Field(default_factory=lambda: state_folder() / "team")
    open_organisations: bool = False
    notice: str | None = None
    metrics_token: SecretStr | None = None
    dns_server: str | None = Field(None, pattern=r"^\d+(\.\d+){3}(:\d{1,5})?$")

    smtp_host: str | None = None
    smtp_port: int = Field(587, ge=1, le=65535)
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_user: str | None = None
    smtp_password: SecretStr | None = None
    mail_from: str | None = None

    github_url: WebAddress = "https://github.com"
    github_api_url: WebAddress = "https://api.github.com"
    github_client_id: str | None = None
    github_client_secret: SecretStr | None = None
    github_trust_emails: bool = False

    secret_key: SecretStr | None = Field(None, min_length=32)
    old_secret_key: SecretStr | None = None
    notion_api_url: WebAddress = "https://api.notion.com"
    poll_seconds: PositiveInt = 120
    send_seconds: PositiveInt = 60

    seat_model: str | None = None
    seat_base_url: WebAddress | None = None
    seat_api_key: SecretStr | None = None
    seat_calls_per_day: PositiveInt = 1000
    vector_search: bool = False

    max_body_bytes: PositiveInt = 2_000_000
    key_requests_per_minute: PositiveInt = 1200
    stranger_requests_per_minute: PositiveInt = 1200
    sign_in_mails_per_hour: PositiveInt = 10
    waits_per_person: PositiveInt = 100

    @model_validator(mode="after")
    def _has_both_of_each_pair(self) -> Self:
        for given, needed in _NEEDS.items():
            if getattr(self, given) and not getattr(self, needed):
                raise ValueError(f"{PREFIX}{given.upper()} needs {PREFIX}{needed.upper()} too")
        return self

    @model_validator(mode="after")
    def _trusts_only_its_own_github(self) -> Self:
        if self.github_trust_emails and not self.has_own_github:
            raise ValueError(
                f"{PREFIX}GITHUB_TRUST_EMAILS is for GitHub Enterprise Server, since anybody can "
                "add any address to an account on github.com"
            )
        return self

    @property
    def has_own_github(self) -> bool:
        hosts = (urlsplit(url).hostname for url in (self.github_url, self.github_api_url))
        return not any(f".{host}".endswith(".github.com") for host in hosts)


def load_team_settings() -> TeamSettings:
    try:
        return TeamSettings()
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        cause = (
            f"{PREFIX}{str(first['loc'][0]).upper()} is wrong: {problem}"
            if first["loc"]
            else problem
        )
        raise UsageError(cause, remedy="Correct it; docs/team.md lists the settings") from None
