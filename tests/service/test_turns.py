import asyncio

from app.service import turns


def serve(handle, paths):
    async def app(scope, receive, send):
        await handle(scope["path"])

    async def together():
        taking_turns = turns.TakingTurns(app)
        calls = (taking_turns({"method": "GET", "path": path}, None, None) for path in paths)
        await asyncio.wait_for(asyncio.gather(*calls, return_exceptions=True), 60)

    asyncio.run(together())


def test_readers_go_in_order_and_one_that_fails_passes_its_turn_on(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN_SECONDS", 600)
    running, started = set(), []

    async def handle(path):
        running.add(path)
        started.append((path, len(running) <= turns.AT_ONCE))
        await asyncio.sleep(0)
        running.remove(path)
        raise OSError

    serve(handle, range(10))
    assert started == [(path, True) for path in range(10)]


def test_slow_readers_hold_up_nobody(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN_SECONDS", 0.001)
    quick_one_served, finished = asyncio.Event(), []

    async def handle(path):
        if path == "slow":
            await quick_one_served.wait()
        quick_one_served.set()
        finished.append(path)

    serve(handle, ["slow"] * 5 + ["quick"])
    assert finished == ["quick"] + ["slow"] * 5
