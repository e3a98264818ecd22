"""Access tokens. Only their hashes are stored."""

import hashlib
import secrets

from sqlalchemy import select

from app.errors import Conflict, NotFound, Unauthenticated
from app.models import Token
from app.scopes import Scope
from app.store.database import Transaction


def digest_of(secret: str) -> bytes:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).digest()


def create_token(
    db: Transaction, name: str, scope: Scope, project: str | None = None, barred_from_main: bool = False
) -> str:
    if db.scalar(select(Token.id).where(Token.name == name)):
        raise Conflict(f"There is a token named {name!r} already. Revoke it, or choose another name.")
    secret = f"cb_{secrets.token_urlsafe(32)}"
    db.add(
        Token(
            name=name,
            digest=digest_of(secret),
            scope=scope,
            project=project,
            barred_from_main=barred_from_main,
        )
    )
    return secret


def known_token(db: Transaction, secret: str) -> Token:
    if token := db.scalar(select(Token).where(Token.digest == digest_of(secret))):
        return token
    raise Unauthenticated("The token is not known here, or has been revoked.")


def list_tokens(db: Transaction) -> list[Token]:
    return list(db.scalars(select(Token).order_by(Token.name)))


def revoke_token(db: Transaction, name: str) -> None:
    token = db.scalar(select(Token).where(Token.name == name))
    if token is None:
        raise NotFound(f"There is no token named {name!r}.")
    db.delete(token)
