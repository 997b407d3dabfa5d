"""Whose certificates the clients and the webhooks trust."""

import os
import ssl

import certifi
import httpx2


def trusted() -> ssl.SSLContext:
    """The authorities that SSL_CERT_FILE or SSL_CERT_DIR names. Otherwise the system's, and certifi's too."""
    context = httpx2.create_ssl_context()
    if not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        # A small container image may have no authorities of its own.
        context.load_verify_locations(certifi.where())
    return context
