"""PGP keys, PGP messages and ZIP archives, made with no other program."""

import gzip
import io
import json
import zipfile

import pyarrow as pa
import pysequoia


class KeyPair:
    """`private` and `public` are its armoured halves."""

    def __init__(self, name="someone", **settings):
        self.key = pysequoia.Tsk.generate(f"{name} <{name}@example.com>", **settings)
        self.private, self.public = str(self.key), str(self.key.extract_certificate())


def encrypted(content, to, signed_by=None, armour=False):
    """Text or bytes as a PGP message."""
    signer = signed_by and signed_by.key.signer()
    return pysequoia.encrypt(_as_bytes(content), [to.key.extract_certificate()], signer, armor=armour)


def pgp_secret(*ours, signer=None):
    """The text of a `pgp_secret` that has these key pairs' private keys, and requires the signature of `signer`."""
    required = {"signer_key": signer.public} if signer else {}
    return json.dumps({"private_key": "".join(it.private for it in ours), **required})


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """A ZIP archive of texts or bytes, from a dict by name or from pairs."""
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return sink.getvalue()


def packed(name, content, to=None, signed_by=None):
    """The content in the layers that a name lists. An archive's one member is rows.csv."""
    content = _as_bytes(content)
    for extension in name.lower().split(".")[1:]:
        if extension == "zip":
            content = zipped({"rows.csv": content})
        elif extension == "gz":
            content = gzip.compress(content)
        elif extension == "zst":
            content = pa.compress(content, "zstd", asbytes=True)
        elif extension in ("pgp", "gpg", "asc"):
            content = encrypted(content, to, signed_by, armour=extension == "asc")
    return content


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content
