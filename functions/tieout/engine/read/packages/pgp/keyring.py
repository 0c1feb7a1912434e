"""A side's PGP keys: decrypts its messages with them, and says why one cannot be trusted."""

import io
from collections import deque
from collections.abc import Iterator
from importlib.util import find_spec

from tieout.comparison.explain.column_checks import listed
from tieout.engine.read.packages.pgp.envelope import ANYONE, Envelope, damaged
from tieout.engine.read.packages.pgp.process import Answer, PgpProcess
from tieout.engine.read.packages.pgp.secret import PgpSecret, load_pgp_secret
from tieout.errors import BadInput, SourceMisconfigured

_KEEP_IT = " This is a kept delivery, so keep its key and its `pgp_secret` until a later one has been released."


class Keyring:
    """Reads the secret and starts the library only when they are first needed."""

    def __init__(self, name: str | None, is_released: bool) -> None:
        """A delivery that `is_released` was verified when it came, and its signer's key may since have been retired."""
        self.name, self._is_released = name, is_released
        self._secret: PgpSecret | None = None
        self._process: PgpProcess | None = None
        self._ids: Answer = {}

    def wants_signature(self, location: str) -> bool:
        return bool(self.name and not self._is_released and self._secret_for(location).signer_keys)

    def decrypt(self, stored: io.RawIOBase, location: str, is_vouched_for: bool) -> Iterator[bytes]:
        """A message's content. It ends without an error only if the message is whole, and signed if it has to be."""
        envelope = Envelope(stored, location)
        process, verify = self._started(location), not is_vouched_for and self.wants_signature(location)
        named = [key for key in self._ids["private"] if key in envelope.recipients]
        guessed = [key for key in self._ids["private"] if key not in named and ANYONE in envelope.recipients]
        failures = []
        for key in (*named, *guessed):
            pieces = envelope.pieces()
            try:
                answer = yield from process.decrypt(pieces, key, verify)
            except BaseException:
                self.close()  # Its answer, still to come, must not be taken for another message's.
                raise
            if not answer["fault"]:
                deque(pieces, maxlen=0)  # What follows the message is checked too.
                return
            if answer["fault"] not in ("key", "unusable", "passphrase"):  # With these, no content has come.
                raise self._refusal(location, key, answer)
            if key in named or answer["fault"] == "passphrase":
                failures.append(self._refusal(location, key, answer))
        if failures:
            raise failures[0]
        recipients = listed(["a hidden key" if it == ANYONE else f"key {it}" for it in envelope.recipients])
        raise BadInput(
            f"{location}: it is encrypted to {recipients}, and secret {self.name} has only "
            f"{listed(self._ids['private'])}. Add the right `private_key`, or have it encrypted to one of these."
            + _KEEP_IT
            * self._is_released
        )

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def _secret_for(self, location: str) -> PgpSecret:
        if self.name is None:
            raise BadInput(
                f"{location}: it is encrypted with PGP. Set this side's `pgp_secret` to the secret that holds your "
                "private key, like --pgp-secret b=env:KEY."
            )
        try:
            self._secret = self._secret or load_pgp_secret(self.name)
        except (BadInput, SourceMisconfigured) as error:
            raise type(error)(f"{location}: {error}{_KEEP_IT * self._is_released}") from None
        return self._secret

    def _started(self, location: str) -> PgpProcess:
        if self._process is None:
            secret = self._secret_for(location)
            if find_spec("pysequoia") is None:
                raise SourceMisconfigured(
                    f'{location}: PGP needs a library that is not installed (no module "pysequoia"). '
                    f'In a clone of tieout, run: pip install ".[pgp]"{_KEEP_IT * self._is_released}'
                )
            self._process = PgpProcess()
            self._ids = self._process.load(secret)
        if fault := self._ids["fault"]:
            raise BadInput(f'{location}: the "{fault}" in secret {self.name} is damaged. Export it again, armoured.')
        return self._process

    def _refusal(self, location: str, key: str, answer: Answer) -> BadInput:
        secret, signed_by = f"secret {self.name}", answer.get("signed_by", [])
        match answer["fault"]:
            case "passphrase" if self._secret_for(location).passphrases:
                cause = f"the `passphrase` in {secret} does not unlock key {key}. Correct it."
            case "passphrase":
                cause = (
                    f'key {key} is locked. Make {secret} a JSON object, like {{"private_key": "…", "passphrase": "…"}}.'
                )
            case "unusable":
                cause = (
                    f"it is encrypted to key {key}, which has expired, is revoked, or is of a kind that is not read, "
                    f"like ElGamal. Renew it with `gpg --quick-set-expire` and export it into {secret} again, or have "
                    "the file encrypted to a new RSA or Curve25519 key."
                )
            case "signature" if not signed_by:
                cause = f"it is not signed, and {secret} has a `signer_key`. Have it signed as it is encrypted."
            case "signature" if not set(signed_by) & set(self._ids["signers"]):
                cause = (
                    f"it is signed by key {listed(signed_by)}, which is no `signer_key` of {secret}. "
                    "If the sender confirms that the key is theirs, add it."
                )
            case "signature":
                cause = (
                    f"the signature of key {listed(signed_by)} does not hold. The content has been changed, the key "
                    "has expired or is revoked, or the signature uses SHA-1. Get a new copy, or the sender's new key."
                )
            case "unknown":
                return damaged(location, " Or it is compressed with bzip2, which is not read: have ZLIB or ZIP used.")
            case _:
                return damaged(location)
        return BadInput(f"{location}: {cause}")
