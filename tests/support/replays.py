"""All that a replay must bring back, read straight from a journal's Redis."""

_BOOKKEEPING = """meta seen rate retry confirmations owed views attempts dead due running counters
route unsent sending failing job jobs link cookie holders policy overdrafts lost retried shrunk
progress clock begun"""


def live_state(client):
    readers = {
        b"hash": client.hgetall,
        b"set": client.smembers,
        b"string": client.get,
        b"list": lambda key: client.lrange(key, 0, -1),
        b"zset": lambda key: client.zrange(key, 0, -1, withscores=True),
        b"stream": client.xrange,
    }
    keys = (
        key for key in client.scan_iter(count=1000) if key.decode().split(":")[1] not in _BOOKKEEPING.split()
    )
    return {key: readers[client.type(key)](key) for key in keys}
