"""Every setting. Each is read from the variable POSTROOM_<NAME>."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from postroom.core.config import database_urls, environment, spelling, webhook_urls
from postroom.core.errors import SetupError


def _url(*schemes: str) -> AfterValidator:
    def check(value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"write it as {schemes[0]}://HOST:PORT")
        return value

    return AfterValidator(check)


def _header_value(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("it has a line break, or a character that is not ASCII")
    return value


RedisUrl = Annotated[str, _url("redis", "rediss")]
BoltUrl = Annotated[str, _url("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")]
HttpUrl = Annotated[str, _url("http", "https")]
DatabaseUrl = Annotated[str, AfterValidator(database_urls.valid)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Port = Annotated[int, Field(ge=0, le=65535)]
Count = Annotated[int, Field(ge=1)]
Size = Annotated[ByteSize, Field(ge=1)]
lower_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def _setting(default: Any, description: str) -> Any:
    return Field(default, description=description)


class Settings(BaseSettings):
    """Built by `load`. Constructed directly, it holds only defaults and what it is given."""

    model_config = SettingsConfigDict(frozen=True, extra="forbid")

    home: Folder | None = _setting(None, "The local stack's folder. By default, in the user's data folder.")
    url: HttpUrl | None = _setting(None, "The API that commands call, in place of the home's.")
    token: str | None = _setting(None, "The token that commands use, in place of one from the home.")
    agent: str | None = _setting(None, "The agent that commands act as.")
    message_id: str | None = _setting(None, "Set by `postroom run` for its command: the id of the mail.")
    attempt: str | None = _setting(
        None, "Set by `postroom run` for its command: which claim of the task it is."
    )
    env_file: str | None = _setting(None, "The file of settings, by default `.env`. Empty reads none.")
    cache_dir: Folder = Field(
        default_factory=lambda: platformdirs.user_cache_path("postroom"),
        description="Where servers and the model are fetched to. By default, the user's cache folder.",
    )

    journal_url: RedisUrl | None = _setting(None, "The journal's Redis.")
    journal_id: str | None = _setting(None, "Refuse any journal but this one, and never create one.")
    journal_max_memory: Size = _setting("2GiB", "The memory of the journal that `up` starts.")
    journal_syncs: bool = _setting(
        False, "Vouch that a Redis which blocks CONFIG has `appendfsync always` and never evicts."
    )
    min_replicas: int = Field(0, ge=0, description="Replicas that must also fsync before an ack.")
    confirm_seconds: float = Field(5, gt=0, description="How long an ack waits for the fsync.")
    key_prefix: str = Field("postroom:", pattern=r"^[\w.:-]+$", description="The start of every Redis key.")
    database_url: DatabaseUrl | None = _setting(
        None,
        "Holds attachments and old mail: `sqlite:////PATH` or `postgresql://...`. Under `up`, one in the home.",
    )
    move_after_days: float = Field(
        30,
        ge=0,
        le=10**5,
        description="The age at which mail moves there. With 0, it moves only to make room.",
    )
    retention_days: float | None = Field(
        None,
        gt=0,
        le=10**5,
        description="The age at which finished mail is erased for good. By default, never.",
    )
    broker_url: RedisUrl | None = _setting(None, "Celery's Redis, which needs no persistence.")
    neo4j_url: BoltUrl | None = _setting(None, "The graph's Neo4j.")
    neo4j_user: str = _setting("neo4j", "Its user.")
    neo4j_password: str | None = _setting(None, "Its password.")
    qdrant_url: HttpUrl | None = _setting(None, "A Qdrant server. Without it, the index is Qdrant Edge.")
    qdrant_api_key: str | None = _setting(None, "That server's API key.")
    index_dir: Folder | None = _setting(None, "The folder of the Qdrant Edge index.")
    embedding_model: str = _setting(
        "Xenova/all-MiniLM-L6-v2", "A Hugging Face name, a model's folder, or the embedding server's model."
    )
    embedding_precision: Annotated[Literal["int8", "full"], lower_case] = _setting(
        "int8", "A local model's weights: `int8` where it has them, or `full`."
    )
    embedding_threads: Count = _setting(1, "Cores that one index worker runs a local model on.")
    embedding_url: HttpUrl | None = _setting(
        None, "An OpenAI-compatible server, in place of a local model. It is sent all mail and queries."
    )
    embedding_api_key: Annotated[str, AfterValidator(_header_value)] | None = _setting(
        None, "That server's API key."
    )
    embedding_batch_size: int = Field(16, ge=1, le=2048, description="The most texts in one request to it.")
    embedding_query_prefix: str = _setting("", "Put before each query, for a model that needs it.")
    embedding_document_prefix: str = _setting("", "Put before each text of mail, likewise.")
    sweep_seconds: float = Field(300, ge=0, description="Between steps of the sweep of each view. 0 is off.")
    lease_seconds: float = Field(10, ge=1, description="How long a silent worker keeps its batch.")
    run_grace_seconds: float = Field(
        5, gt=0, description="How long `postroom run` gives its command to stop."
    )
    run_stderr_bytes: Size = _setting("4KiB", "How much of a failed command's standard error it sends.")

    host: str = _setting("127.0.0.1", "The address that `serve` and `flower` listen on.")
    port: Port | None = _setting(None, "The API's port. `serve` defaults to 8700.")
    operator_token: str | None = Field(None, min_length=16, description="The operator's bearer token.")
    reply_policy: Annotated[Literal["open", "invite"], lower_case] = _setting(
        "open", "Under `invite`, direct mail needs the `reply` grant, or earlier mail from its recipient."
    )
    loop_limit: int = Field(
        20, ge=0, description="Quick replies in a row after which they stop waking. 0 is off."
    )
    webhook_allow: Annotated[str, AfterValidator(webhook_urls.valid_allow_list)] = _setting(
        "none", "Origins that webhooks may call, with commas between. Under `up`, `loopback` by default."
    )
    supervisor: Annotated[Literal["none", "up", "compose"], lower_case] = _setting(
        "none", "What runs the services, so that status can name their logs. `up` and `compose.yaml` set it."
    )
    flower_port: Port = _setting(5555, "The port that `flower` listens on.")
    flower_url: HttpUrl | None = _setting(None, "Where the console's link to Flower leads.")
    flower_password: str | None = _setting(None, "The password of Flower's user `operator`.")

    max_request_bytes: Size = _setting("2MiB", "Limit on a request.")
    max_body_bytes: Size = _setting("256KiB", "Limit on a body, in UTF-8.")
    max_subject_chars: Count = _setting(300, "Limit on a subject.")
    max_query_chars: Count = _setting(2000, "Limit on a search query.")
    max_recipients: Count = _setting(100, "Limit on the names in `to` and `cc` together.")
    max_group_members: Count = _setting(1000, "Limit on a group's members.")
    max_groups: Count = _setting(200, "Limit on the groups that one agent is in.")
    max_forwards: Count = _setting(1000, "Limit on the messages that forward one message.")
    max_forward_depth: Count = _setting(8, "Limit on a chain of forwards.")
    max_successors: Count = _setting(
        100, "Limit on the messages that directly supersede one message, from each side."
    )
    max_attachments: Count = _setting(16, "Limit on a message's own attachments.")
    max_attachment_bytes: Size = _setting("25MiB", "Limit on one of those.")
    max_attachment_name_chars: Count = _setting(1000, "Limit on its name.")
    max_tool_image_bytes: Size = _setting(
        "10MiB", "Limit on an image that `get_attachment` shows to a model."
    )
    max_agent_attachment_bytes: Size = _setting("2GiB", "Limit on all of one agent's uploads: its quota.")
    max_agent_uploads: Count = _setting(100_000, "Limit on their number.")
    busy_transfer_bytes_per_second: Size = _setting(
        "32MiB", "Limit on a producer's uploads and downloads together, while it also serves mail."
    )
    unsent_upload_seconds: float = Field(
        86400, gt=0, le=10**9, description="How long an upload that no message names is kept."
    )
    max_tags: Count = _setting(32, "Limit on each of a message's concepts, tickets and sessions.")
    # Neo4j cannot index more than about 8 KB, and folding a character's case can make it six bytes.
    max_label_chars: int = Field(200, ge=1, le=1000, description="Limit on one of those, a key or a thread.")
    max_page: Count = _setting(200, "Limit on a page, and on the ids of one mark.")
    max_scan: Count = _setting(5000, "Messages that a list looks at, when its filters have no index.")
    max_prerequisites: Count = _setting(100, "Limit on the tasks that one task depends on.")
    max_lease_seconds: Count = _setting(604800, "Limit on a claim's lease.")
    max_wait_seconds: Count = _setting(50, "Limit on a wait.")
    max_reserved_paths: Count = _setting(500, "Limit on the patterns of one reservation.")
    max_pattern_chars: Count = _setting(1000, "Limit on one of those.")
    max_reason_chars: Count = _setting(1000, "Limit on a reservation's reason.")
    max_reservation_seconds: int = Field(604800, ge=1, le=10**9, description="Limit on its `ttl_seconds`.")
    max_reservations: Count = _setting(200, "Limit on the reservations of one agent, or of one task.")
    max_project_reservations: Count = _setting(5000, "Limit on a project's reservations together.")
    sends_per_minute: int = Field(
        6000, ge=0, description="Limit on each agent's sends and notices. 0 turns it off."
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The library's sources pass over a misspelt variable, and misread a file with a BOM.
        return (init_settings,)

    @field_validator("embedding_api_key")
    @classmethod
    def _has_one_login(cls, api_key: str | None, info: ValidationInfo) -> str | None:
        if api_key and "@" in urlsplit(info.data.get("embedding_url") or "").netloc:
            raise ValueError(f"{variable('embedding_url')} has a login too, and a request can carry only one")
        return api_key

    @property
    def move_after_ms(self) -> int:
        return math.ceil(self.move_after_days * 86_400_000)

    def require(self, name: str) -> str:
        """The value of a setting that this process cannot run without."""
        value = getattr(self, name)
        if value is None:
            meaning = type(self).model_fields[name].description
            raise SetupError(f"{variable(name)} is not set. Set it, or use `postroom up`. ({meaning})")
        return str(value)


def variable(name: str) -> str:
    return environment.PREFIX + name.upper()


def load() -> Settings:
    """The settings of this process. A misspelt name or a bad value raises SetupError."""
    values: dict[str, Any] = {
        name.removeprefix(environment.PREFIX).lower(): value
        for name, value in environment.variables().items()
        if not spelling.is_service_link(name, value)
    }
    try:
        return Settings(**values)
    except ValidationError as error:
        # The cause is dropped because it would print the values, and some are passwords.
        raise SetupError(" ".join(_explain(str(e["loc"][0]), e["msg"]) for e in error.errors())) from None


def _explain(name: str, message: str) -> str:
    if name in Settings.model_fields:
        return f"{variable(name)} is wrong: {message.removeprefix('Value error, ')}."
    return spelling.explain(variable(name))
