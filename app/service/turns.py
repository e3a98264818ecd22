"""Serves readers in their order of arrival."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

# One works while the other waits for the database.
AT_ONCE = 2
LONGEST_TURN_SECONDS = 0.1


class TakingTurns:
    """Python runs one thread at a time, so twenty at once finish no sooner, and some of them far later.

    A request that outlasts its turn goes on beside the next ones, so a slow one holds up nobody.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET":
            return await self._app(scope, receive, send)
        await self._turns.acquire()
        has_turn = True

        def pass_turn_on() -> None:
            nonlocal has_turn
            if has_turn:
                has_turn = False
                self._turns.release()

        async def answer(message: Message) -> None:
            pass_turn_on()
            await send(message)

        timer = asyncio.get_running_loop().call_later(LONGEST_TURN_SECONDS, pass_turn_on)
        try:
            await self._app(scope, receive, answer)
        finally:
            timer.cancel()
            pass_turn_on()
