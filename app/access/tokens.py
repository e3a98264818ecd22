"""Access tokens. Only their hashes are stored."""

import hashlib
import re
import secrets

from sqlalchemy import bindparam, select

from app.access.scopes import Scope
from app.db.database import Transaction
from app.errors import BadInput, Conflict, NotFound, Unauthenticated
from app.models import Token

# It stands in logs and commands, and as the author of jobs and known issues.
NAME = re.compile(r"\w[\w .:@/+-]{0,63}(?<! )")
_OF_DIGEST = select(Token).where(Token.digest == bindparam("digest"))


def digest_of(secret: str) -> bytes:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).digest()


def create_token(
    db: Transaction, name: str, scope: Scope, project: str | None = None, barred_from_main: bool = False
) -> str:
    if not NAME.fullmatch(name) or name == "anonymous":
        raise BadInput(
            "A token's name is up to 64 letters, digits, inner spaces and . _ : @ / + -, "
            "starts with a letter or digit, and is not `anonymous`."
        )
    if project is not None and not (0 < len(project) <= 255 and project.isprintable()):
        raise BadInput("A project's name is 1 to 255 printable characters.")
    if barred_from_main and scope in (Scope.WORKER, Scope.ADMIN):
        raise BadInput(
            f"A token of the {scope} scope acts for every branch, so it cannot be barred from main."
        )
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
    """Not tracked by the transaction, which would double the time of what every upload waits for."""
    if row := db.connection().execute(_OF_DIGEST, {"digest": digest_of(secret)}).mappings().first():
        return Token(**row)
    raise Unauthenticated("The token is not known here, or has been revoked.")


def list_tokens(db: Transaction) -> list[Token]:
    return list(db.scalars(select(Token).order_by(Token.name)))


def revoke_token(db: Transaction, name: str) -> None:
    token = db.scalar(select(Token).where(Token.name == name))
    if token is None:
        raise NotFound(f"There is no token named {name!r}.")
    db.delete(token)
