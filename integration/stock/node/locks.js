// Usage: node locks.js LIBRARY HOST PORT. Exits with an error if the library does not lock as it should.
import assert from "node:assert/strict";
import Redis from "ioredis";
import { createClient } from "redis";
import { Mutex, Semaphore } from "redis-semaphore";
import Redlock from "redlock";

const [library, host, port] = process.argv.slice(2);

const checks = {
  async redlock() {
    const client = new Redis(port, host);
    const redlock = new Redlock([client]);
    const lock = await redlock.lock(["redlock:a", "redlock:b"], 60_000);
    await assert.rejects(redlock.lock("redlock:b", 60_000), { name: "LockError" });
    await lock.extend(600_000);
    assert.ok((await client.pttl("redlock:a")) > 60_000);
    await lock.unlock();
    await (await redlock.lock("redlock:b", 60_000)).unlock();
    await client.quit();
  },

  async "redis-semaphore"() {
    const client = new Redis(port, host);
    const mutex = new Mutex(client, "job");
    await mutex.acquire();
    assert.equal(await new Mutex(client, "job", { acquireAttemptsLimit: 1 }).tryAcquire(), false);
    await mutex.release();
    assert.equal(await client.exists("mutex:job"), 0);

    const [first, second, third] = [1, 2, 3].map(() => new Semaphore(client, "pool", 2));
    await first.acquire();
    await second.acquire();
    assert.equal(await new Semaphore(client, "pool", 2, { acquireAttemptsLimit: 1 }).tryAcquire(), false);
    await Promise.all([third.acquire(), first.release()]);
    await Promise.all([second.release(), third.release()]);
    assert.equal(await client.exists("semaphore:pool"), 0);
    await client.quit();
  },

  async redis() {
    const client = await createClient({ url: `redis://${host}:${port}` }).connect();
    const take = (owner) => client.set("node:job", owner, { condition: "NX", expiration: { type: "PX", value: 60_000 } });
    const release = (owner) =>
      client.eval("if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0", {
        keys: ["node:job"],
        arguments: [owner],
      });
    assert.deepEqual([await take("a"), await take("b"), await release("b"), await release("a")], ["OK", null, 0, 1]);
    assert.deepEqual(await client.multi().incr("node:count").get("node:count").exec(), [1, "1"]);
    await client.close();
  },
};

await checks[library]();
