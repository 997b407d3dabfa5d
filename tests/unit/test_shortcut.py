"""A send's way round FastAPI."""

import asyncio

import httpx2
from fastapi import FastAPI

from producer.api.shortcut import Shortcut


class BrokenServices:
    @property
    def journal(self):
        raise RuntimeError("private")


def test_unexpected_error_on_the_short_way_is_a_problem_that_quotes_nothing():
    async def ask():
        transport = httpx2.ASGITransport(Shortcut(FastAPI(), BrokenServices()), raise_app_exceptions=False)
        async with httpx2.AsyncClient(transport=transport) as client:
            return await client.post("http://127.0.0.1/v1/messages", headers={"Authorization": "Bearer any"})

    answer = asyncio.run(ask())
    assert (answer.status_code, answer.json()["code"]) == (500, "internal_error")
    assert "private" not in answer.text
