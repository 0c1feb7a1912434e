"""What must hold around every use of a connector: no password in a message, and a hint for a missing client."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tieout.connectors.abilities import Secret
from tieout.connectors.base import Connector
from tieout.connectors.secrets import blank_out
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

# A login before the host, or a password among the parameters of a URL or a connection string.
_PASSWORD = re.compile(r"://(?!arn:)[^/:]*:.*@|[?&; ](?:password|pwd)\s*=|^(?:password|pwd)\s*=", re.I | re.S)


@contextmanager
def guarded(source: Connector, secret: Secret) -> Iterator[None]:
    """Blank the secret out of a source's errors, and name the extra to install if its client is missing."""
    try:
        yield
    except (BadInput, SourceMisconfigured, SourceUnreachable) as error:
        raise type(error)(blank_out(secret, str(error))) from None
    except ModuleNotFoundError as error:
        if source.extra is None:
            raise
        raise SourceMisconfigured(
            f'Sources of type {source.type} need a client that is not installed (no module "{error.name}"). '
            f'In a clone of tieout, run: pip install ".[{source.extra}]"'
        ) from None


def holds_password(location: str) -> bool:
    """Whether a path or URL seems to hold a password, so that no message may quote it."""
    return _PASSWORD.search(location) is not None


def refuse_password(path: str) -> str:
    """Return a pipeline's or a check's path, or raise ValueError, without quoting it, if it holds a password."""
    if holds_password(path):
        raise ValueError(
            "this holds a password. Name the server in a [source.NAME] table of a pipeline file, "
            'with the login in a secret, and add source = "NAME" here.'
        )
    return path
