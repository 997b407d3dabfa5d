import ssl
from pathlib import Path

import certifi
import pytest

from postroom.core.config import certificates


@pytest.fixture
def bare_system(monkeypatch, tmp_path):
    """A system whose own store holds no authority."""
    (tmp_path / "00000000.0").touch()
    paths = ssl.get_default_verify_paths()._replace(openssl_cafile="", openssl_capath=str(tmp_path))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)


def test_public_authorities_are_trusted_on_a_system_that_has_none(bare_system):
    public = ssl.create_default_context(cafile=certifi.where())
    assert certificates.trusted().get_ca_certs() == public.get_ca_certs()


def test_only_the_named_authorities_are_trusted(bare_system, monkeypatch, tmp_path):
    first, end, _ = Path(certifi.where()).read_text("utf-8").partition("-----END CERTIFICATE-----")
    (tmp_path / "one.pem").write_text(first + end, "utf-8")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "one.pem"))
    assert certificates.trusted().cert_store_stats()["x509"] == 1
