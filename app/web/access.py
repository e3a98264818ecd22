"""Who is calling, and what they may do. Every route names the scope that it needs."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.errors import Forbidden, Unauthenticated
from app.models import Token
from app.scopes import Scope
from app.settings import Settings
from app.store.database import Database, Transaction
from app.store.tokens import find_token

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@dataclass(frozen=True)
class Caller:
    database: Database
    settings: Settings
    token: Token | None

    @property
    def name(self) -> str:
        return self.token.name if self.token else "anonymous"

    @property
    def project(self) -> str | None:
        return self.token.project if self.token else None

    def may(self, scope: Scope) -> bool:
        if self.token is None:
            return scope is Scope.READ and not self.settings.private
        return Scope(self.token.scope).allows(scope)

    def read(self) -> AbstractContextManager[Transaction]:
        return self.database.read(self.project)

    def write(self) -> AbstractContextManager[Transaction]:
        return self.database.write(self.project)


@dataclass(frozen=True)
class Needs:
    scope: Scope

    async def __call__(self, request: Request, credentials: Credentials) -> Caller:
        database: Database = request.app.state.database
        token = await run_in_threadpool(_token, database, credentials.credentials) if credentials else None
        caller = Caller(database, request.app.state.settings, token)
        if caller.may(self.scope):
            return caller
        if token is None:
            raise Unauthenticated("This needs a token, sent as `Authorization: Bearer TOKEN`.")
        raise Forbidden(
            f"This needs a token of the {self.scope} scope, and {token.name!r} has {token.scope}."
        )


def _token(database: Database, secret: str) -> Token:
    with database.read() as db:
        if token := find_token(db, secret):
            return token
    raise Unauthenticated("The token is not known here, or has been revoked.")


Reader = Annotated[Caller, Depends(Needs(Scope.READ))]
Uploader = Annotated[Caller, Depends(Needs(Scope.UPLOAD))]
Triager = Annotated[Caller, Depends(Needs(Scope.TRIAGE))]
Admin = Annotated[Caller, Depends(Needs(Scope.ADMIN))]
