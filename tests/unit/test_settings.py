"""Settings, from the environment and from a .env file."""

import pytest

from postroom.core.config import settings
from postroom.core.errors import SetupError
from tests.support.cli import Cli


@pytest.fixture
def load_env(tmp_path, monkeypatch):
    def load(text):
        (tmp_path / ".env").write_text(text, "utf-8")
        monkeypatch.setenv("POSTROOM_ENV_FILE", str(tmp_path / ".env"))
        return settings.load()

    return load


@pytest.mark.parametrize(
    ("text", "token"),
    [
        ("A=1\n\ufeffPOSTROOM_TOKEN=abc\x1a", "abc"),
        ("\u200bPOSTROOM_TOKEN=abc", "abc"),
        ("; POSTROOM_TOKEN=old\n  # POSTROOM_TOKEN=old\nMY_POSTROOM_TOKEN=${NOT_OURS}", None),
        ("SECRET=abc\nPOSTROOM_TOKEN=${SECRET}-${NOT_SET:-d}", "abc-d"),
        ("POSTROOM_TOKEN='${SECRET}'", "${SECRET}"),
    ],
)
def test_env_file_is_read_as_it_was_meant(load_env, text, token):
    assert load_env(text).token == token


@pytest.mark.parametrize("written", ['"query: "', "'query: ' # e5", "query: ", "query: \r"])
def test_embedding_prefix_keeps_its_space(load_env, monkeypatch, written):
    monkeypatch.setenv("POSTROOM_EMBEDDING_DOCUMENT_PREFIX", "passage: ")
    loaded = load_env(f"POSTROOM_EMBEDDING_QUERY_PREFIX={written}\nPOSTROOM_EMBEDDING_PRECISION=Full \n")
    assert (loaded.embedding_query_prefix, loaded.embedding_document_prefix) == ("query: ", "passage: ")
    assert loaded.embedding_precision == "full"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("POSTROOM_EMBEDDING_API_KEY=hunter2\u2026", "not ASCII"),
        ("POSTROOM_EMBEDDING_API_KEY=hunter2\nPOSTROOM_EMBEDDING_URL=http://me:hunter2@gpu", "only one"),
        ("POSTROOM_EMBEDDING_URL=me:hunter2@gpu:11434", "http://HOST:PORT"),
    ],
)
def test_embedding_server_that_could_never_be_called_is_refused_without_its_secret(load_env, text, said):
    with pytest.raises(SetupError, match=said) as caught:
        load_env(text)
    assert "hunter2" not in caught.value.detail


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        ('OTHER="open\nPOSTROOM_TOKEN=abc\nMORE="x"', "Close its quote"),
        ("POSTROOM_TOKEN=\u201cabc\u201d", "straight"),
        ("POSTROOM_TOKEN=${NOT_SET}", "single quotes"),
        ("$env:POSTROOM_TOKEN=abc", "NAME=value"),
        ('"POSTROOM_TOKEN"=abc', "NAME=value"),
    ],
)
def test_env_line_that_would_be_misread_is_named(load_env, text, mend):
    with pytest.raises(SetupError, match=f"line 3.*{mend}"):
        load_env(f"A=1\n\n{text}\n")


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({}, "POSTROOM_JOURNAL_URL is not set"),
        ({"POSTROOM_JORNAL_URL": "x"}, "Did you mean POSTROOM_JOURNAL_URL?"),
        ({"POSTROOM_JOURNAL_URL": "localhost:6379"}, "POSTROOM_JOURNAL_URL is wrong: write it as redis://"),
    ],
)
def test_bad_setting_stops_the_process_with_its_name(env, said):
    done = Cli().run("serve", **env)
    assert done.returncode == 1
    assert said in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_env_file_is_read_as_people_save_it_but_never_by_the_tests(tmp_path, encoding):
    (tmp_path / ".env").write_bytes("export postroom_prot = '1' # mine\r\n\r\nOTHER=é\r\n".encode(encoding))
    cli = Cli()
    assert "POSTROOM_JOURNAL_URL is not set" in cli.run("serve", cwd=tmp_path).stderr
    del cli.env["POSTROOM_ENV_FILE"]
    assert "POSTROOM_PROT is not a setting" in cli.run("serve", cwd=tmp_path).stderr
