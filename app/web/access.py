"""Who is calling, and what they may do. Every route names the scope that it needs."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.access.scopes import Scope
from app.access.sessions import token_of_session
from app.access.tokens import known_token
from app.db.database import Database, Transaction
from app.errors import Forbidden, Unauthenticated
from app.models import Token
from app.settings import Settings
from app.web.sessions import SAFE_METHODS, SESSION_COOKIE, csrf_token_of, refuse_forgery

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@dataclass(frozen=True)
class Caller:
    database: Database
    settings: Settings
    token: Token | None
    # Of a browser that is signed in: every form sends it as `csrf`, and scripts as X-CSRF-Token.
    csrf_token: str | None = None

    @property
    def name(self) -> str:
        return self.token.name if self.token else "anonymous"

    @property
    def project(self) -> str | None:
        return self.token.project if self.token else None

    @property
    def barred_from_main(self) -> bool:
        return bool(self.token and self.token.barred_from_main)

    def may(self, scope: Scope) -> bool:
        if self.token is None:
            return scope is Scope.READ and not self.settings.private
        return Scope(self.token.scope).allows(scope)

    def read(self) -> AbstractContextManager[Transaction]:
        return self.database.read(self.project)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.database.write(self.project) as db:
            db.barred_from_main = self.barred_from_main
            yield db


@dataclass(frozen=True)
class Needs:
    scope: Scope | None  # None lets anyone in, even in private mode

    async def __call__(self, request: Request, credentials: Credentials) -> Caller:
        caller = request.state.caller = await _identify(request, credentials)
        if self.scope is None or caller.may(self.scope):
            return caller
        if caller.token is None:
            raise Unauthenticated("This needs a token, sent as `Authorization: Bearer TOKEN`.")
        raise Forbidden(
            f"This needs a token of the {self.scope} scope, and {caller.name!r} has {caller.token.scope}."
        )


async def _identify(request: Request, credentials: HTTPAuthorizationCredentials | None) -> Caller:
    database, settings = request.app.state.database, request.app.state.settings

    def look_up(find: Callable[[Transaction, str], Token | None], secret: str) -> Token | None:
        with database.read() as db:
            return find(db, secret)

    if credentials:
        token = await run_in_threadpool(look_up, known_token, credentials.credentials)
        return Caller(database, settings, token)
    cookie = request.cookies.get(SESSION_COOKIE)
    if cookie and (token := await run_in_threadpool(look_up, token_of_session, cookie)):
        if request.method not in SAFE_METHODS:
            await refuse_forgery(request, cookie)
        return Caller(database, settings, token, csrf_token_of(cookie))
    return Caller(database, settings, None)


Visitor = Annotated[Caller, Depends(Needs(None))]
Reader = Annotated[Caller, Depends(Needs(Scope.READ))]
Uploader = Annotated[Caller, Depends(Needs(Scope.UPLOAD))]
Worker = Annotated[Caller, Depends(Needs(Scope.WORKER))]
Triager = Annotated[Caller, Depends(Needs(Scope.TRIAGE))]
Admin = Annotated[Caller, Depends(Needs(Scope.ADMIN))]
