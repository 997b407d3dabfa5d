"""The producer's short way to its routes."""

import asyncio

import httpx
from fastapi import FastAPI

from producer.api.shortcut import Shortcut, answering


def test_unexpected_error_on_the_short_way_is_a_problem_that_quotes_nothing():
    async def fail(_):
        raise RuntimeError("private")

    async def ask():
        app = Shortcut(FastAPI(), {("GET", "/fails"): answering(fail)})
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app, raise_app_exceptions=False)
        ) as client:
            return await client.get("http://127.0.0.1/fails")

    answer = asyncio.run(ask())
    assert (answer.status_code, answer.json()["code"]) == (500, "internal_error")
    assert "private" not in answer.text
