"""What a `pgp_secret` holds. No message here quotes any of it."""

import json
import os
import re
from dataclasses import dataclass, field

from tieout.connectors.secrets import secret_text
from tieout.errors import BadInput, did_you_mean

_NAMES = ("private_key", "passphrase", "signer_key")
_BLOCK = re.compile(r"(-----BEGIN PGP (PRIVATE|PUBLIC) KEY BLOCK-----)(.*?)(-----END PGP \2 KEY BLOCK-----)", re.DOTALL)
_FIRST_LINE_OF_DATA = re.compile(r"(?<!\S)(?![0-9A-F]+\s)[A-Za-z0-9+/]{60,}(?!\S)")
_EXPORTS = {"PRIVATE": "gpg --armor --export-secret-keys", "PUBLIC": "gpg --armor --export"}


@dataclass(frozen=True)
class PgpSecret:
    """Each key is one armoured block, which may hold several."""

    private_keys: list[str] = field(repr=False)
    passphrases: list[str] = field(repr=False)
    signer_keys: list[str] = field(repr=False)


def load_pgp_secret(name: str) -> PgpSecret:
    """The secret of that name: a JSON object, or just a private key that has no passphrase."""
    if os.path.isfile(name) and name.lower().endswith((".asc", ".gpg", ".json", ".key", ".pgp")):
        raise BadInput(
            f'`pgp_secret` names a secret, and {name} is a file. Put its text in a variable, and give "env:KEY".'
        )
    stored = secret_text(name)
    text = stored if isinstance(stored, str) else stored.decode(errors="replace")
    try:
        values = json.loads(text, strict=False)  # A pasted key has real line breaks.
    except ValueError:
        values = {"private_key": text} if text.lstrip().startswith("-----BEGIN PGP ") else None
    if not isinstance(values, dict) or "private_key" not in values:
        raise BadInput(
            f'Secret {name} must hold an armoured private key, or a JSON object with "private_key", and any '
            '"passphrase" and "signer_key".'
        )
    for key in values:
        if key not in _NAMES:  # It may be meant as the signer's key, and then no signature would be checked.
            hint = did_you_mean(key, _NAMES) or " Remove it."
            shown = f'"{key}"' if re.fullmatch(r"[A-Za-z_ -]{1,30}", key) else "a name"
            raise BadInput(f"Secret {name} has {shown}, which is none of {', '.join(_NAMES)}.{hint}")
    passphrases = [str(it) for it in _as_list(values.get("passphrase")) if it not in (None, "")]
    signers = _blocks(values, "signer_key", "PUBLIC", name) if "signer_key" in values else []
    return PgpSecret(_blocks(values, "private_key", "PRIVATE", name), passphrases, signers)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _blocks(values: dict[str, object], key: str, kind: str, name: str) -> list[str]:
    """The armoured blocks in a text or a list of texts. Raises BadInput unless all are whole and of the right kind."""
    blocks: list[str] = []
    for text in map(str, _as_list(values[key]) or [""]):
        found = list(_BLOCK.finditer(text))
        if {it[2] for it in found} != {kind} or len(found) != text.count("-----BEGIN"):
            raise BadInput(
                f'Secret {name}: "{key}" must hold whole {kind.lower()} keys and no others, as `{_EXPORTS[kind]}` '
                'writes them. The sender\'s public key goes under "signer_key", in a JSON object.'
            )
        blocks += (f"{it[1]}{_with_line_breaks(it[3])}{it[4]}\n" for it in found)
    return blocks


def _with_line_breaks(body: str) -> str:
    """A block's lines. A one-line form, like Secrets Manager's, turns the breaks into spaces or into `\\n`."""
    if "\n" in body:
        return body
    body = body.replace("\\r", " ").replace("\\n", " ")
    start = _FIRST_LINE_OF_DATA.search(body)
    return "\n".join(["", "", *body[start.start() if start else 0 :].split(), ""])
