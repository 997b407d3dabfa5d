"""Bearer tokens. They are random, so a plain hash is all that storing them needs."""

import hashlib
import secrets
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Caller:
    """Who a request claims to be. The journal checks the claim, in the same script that does the work."""

    token_hash: str
    session: str | None = None
    operator: bool = False
    # Someone who looks into the agent's mailbox. Such calls leave its presence alone, and make no mail old.
    onlooker: bool = False


def mint() -> str:
    return f"pr_{secrets.token_urlsafe(32)}"


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
