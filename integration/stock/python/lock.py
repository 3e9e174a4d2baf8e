"""Usage: lock.py HOST PORT. Exits with an error if redis-py's Lock does not lock as it should."""

import sys

import redis

client = redis.Redis(host=sys.argv[1], port=int(sys.argv[2]))
first, second = (client.lock("python:job", timeout=60) for _ in range(2))

with first:
    assert first.owned() and not second.acquire(blocking=False)
    first.extend(600)
    assert client.ttl("python:job") > 60
    first.reacquire()
    assert client.ttl("python:job") <= 60

assert second.acquire(blocking=False)
client.set("python:job", "someone else")
try:
    second.release()
    sys.exit("released a lock that it had lost")
except redis.exceptions.LockNotOwnedError:
    assert client.get("python:job") == b"someone else"
