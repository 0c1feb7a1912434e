"""What each function may do, scoped to the paths that its pipeline names."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3

from tieout.checks.spec import CheckSpec
from tieout.connectors.base import Connector, Permission
from tieout.connectors.files.s3.grants import may_list, may_read, object_arns
from tieout.connectors.locations import join
from tieout.connectors.paths import globs
from tieout.connectors.paths.lake_tables import logs_above
from tieout.errors import BadInput
from tieout.formats.registry import format_of_name
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.compare_table import SideSpec
from tieout.pipeline.spec.model import file_of
from tieout.pipeline.spec.paths import absolute
from tieout_cdk._condensing import HOME_BUCKET, condensed
from tieout_cdk._nag import allow
from tieout_cdk._settings import SynthSettings, is_token
from tieout_cdk._sides import Engine, is_iceberg_metadata, may_be_delta, pgp_secrets, stored_sides

_PATTERNS = "The wildcard stands for a run's date or id, or for what the pipeline's own pattern matches."


class Grants:
    """Adds IAM statements to roles. Each `to_…` method grants what one function, or a reader of outputs, needs."""

    def __init__(
        self, settings: SynthSettings, bucket: s3.IBucket | None, key: kms.IKey | None, warn: Callable[[str], None]
    ) -> None:
        self._warn = warn
        self._settings, self._spec = settings, settings.spec
        self._bucket = bucket
        self._sides = stored_sides(self._spec)
        self._inputs = [_files_of(side, _pattern(side.target)) for side in self._sides]
        self._inputs += [_pattern(side.control.path) for side in self._sides if side.control]
        # A bucket that the app defines may have another key than the one given.
        self._keys = [it for it in (key, bucket.encryption_key if bucket else None) if it]

    def to_check(self, role: iam.IGrantable) -> None:
        probes = [permission for check in self._spec.check for permission in self._probe(check)]
        self._allow(role, probes)
        self._read_secrets(role, (self._spec.source_of(check).secret for check in self._spec.check))
        if any("s3:GetObject" in probe.actions for probe in probes):
            for key in self._keys:
                key.grant_decrypt(role)
        self._decrypt_others(role)

    def to_fetch(self, role: iam.IGrantable) -> None:
        copies = self._folder("runs", "*/_fetched/")
        listing = replace(may_list(copies), s3_prefixes=(f"{copies.split('/', 3)[3]}*",))
        writing = Permission(("s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"), object_arns(copies))
        self._allow(role, [listing, writing])
        self._allow(role, self._of_fetched_sides(lambda source, target: source.read_permissions(target)))
        sources = [self._spec.source_of(side) for side in self._spec.fetched_sides.values()]
        # It confirms that the files are still those that the checks passed.
        checks = [check for check in self._spec.check if check.path and self._spec.source_of(check) in sources]
        self._allow(role, [probe for check in checks for probe in self._probe(check)])
        self._read_secrets(role, (source.secret for source in sources))
        self._use_key(role)
        self._decrypt_others(role)

    def to_compare(self, role: iam.IGrantable, engine: Engine = "arrow") -> None:
        inputs = [*self._inputs, *([self._folder("state", "deliveries/")] if self._spec.uses_previous else [])]
        # S3 denies a read of a file that has been deleted, and only a listing tells that from a real denial.
        self._allow(role, [*map(may_list, inputs), *map(may_read, inputs), *self._own("runs")])
        self._allow(role, self._read_catalog_tables())
        self._read_secrets(role, pgp_secrets(self._spec, engine))
        self._use_key(role)
        self._decrypt_others(role)

    def to_control(self, role: iam.IGrantable, *, keeps_ledger: bool) -> None:
        if keeps_ledger:
            self._allow(role, self._own("state"))
        if self._spec.comparisons:
            self._allow(role, [*map(may_list, self._inputs), *self._own("runs"), *self._own("results")])
            self._allow(role, self._list_table_logs())
            checks = [check for check in self._spec.check if self._spec.source_of(check).is_own_storage]
            self._allow(role, [probe for check in checks for probe in self._probe(check)])
        if self._spec.uses_previous:
            reads = [*map(may_read, self._inputs), *self._read_catalog_tables()]
        else:
            reads = [may_read(log) for log in map(_log_of, self._sides) if log]
        if reads:
            self._allow(role, reads)
            self._decrypt_others(role)
        if keeps_ledger or self._spec.comparisons:
            self._use_key(role)

    def to_alert(self, role: iam.IGrantable) -> None:
        if self._spec.slack_secrets:
            self._read_secrets(role, self._spec.slack_secrets)
            self._decrypt_others(role)

    def to_read_outputs(self, grantee: iam.IGrantable) -> None:
        folders = [self._folder("runs"), self._folder("results")]
        self._allow(grantee, [*map(may_list, folders), *map(may_read, folders)])
        for key in self._keys:
            key.grant_decrypt(grantee)

    def _folder(self, name: str, inside: str = "") -> str:
        return f"s3://{HOME_BUCKET}/{name}/{self._spec.name}/{inside}"

    def _probe(self, check: CheckSpec) -> Sequence[Permission]:
        source = _located(self._spec.source_of(check))
        return source.permissions(_pattern(check.target) if source.is_own_storage else templates.as_glob(check.target))

    def _read_catalog_tables(self) -> list[Permission]:
        """Lets a role read the files of the tables that the fetch function pins and does not copy."""
        return self._of_fetched_sides(lambda source, target: source.in_place_permissions(target))

    def _of_fetched_sides(self, ask: Callable[[Connector, str], Sequence[Permission]]) -> list[Permission]:
        permissions: list[Permission] = []
        for name, side in self._spec.fetched_sides.items():
            try:
                target = _files_of(side, templates.as_glob(side.target))
                permissions += ask(_located(self._spec.source_of(side)), target)
            except ValueError as error:
                raise BadInput(f"{self._settings.origin}: {name}: {error}") from None
        return permissions

    def _read_secrets(self, role: iam.IGrantable, names: Iterable[str | None]) -> None:
        if secrets := {name for name in names if name}:
            resources = [arn for secret in sorted(secrets) for arn in _secret_arns(secret)]
            self._allow(role, [Permission(("secretsmanager:GetSecretValue",), tuple(resources))])

    def _own(self, name: str) -> list[Permission]:
        """Full access to one of the pipeline's own folders: runs, results or state."""
        folder = self._folder(name)
        actions = ("s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload")
        return [may_list(folder), Permission(actions, object_arns(folder))]

    def _list_table_logs(self) -> Iterator[Permission]:
        """Lets the control function see whether a folder of Parquet files is part of a lake table."""
        for side in self._sides:
            pattern = _files_of(side, _pattern(side.target))
            if not side.format and format_of_name(_pattern(side.target)) in (None, "parquet"):
                bucket = pattern.removeprefix("s3://").partition("/")[0]
                prefixes = (log.removeprefix(f"s3://{bucket}/") for log in logs_above(globs.literal_prefix(pattern)))
                yield Permission(("s3:ListBucket",), (f"arn:{{partition}}:s3:::{bucket}",), tuple(prefixes))

    def _use_key(self, role: iam.IGrantable) -> None:
        for key in self._keys:
            key.grant(role, "kms:Decrypt", "kms:GenerateDataKey")

    def _decrypt_others(self, role: iam.IGrantable) -> None:
        if self._spec.decrypt_with:
            self._allow(role, [Permission(("kms:Decrypt",), self._spec.decrypt_with)])

    def _allow(self, role: iam.IGrantable, permissions: Iterable[Permission]) -> None:
        for permission in condensed(permissions, self._warn) if self._spec.named_comparisons else permissions:
            prefixes = [self._settings.unmask(prefix) for prefix in permission.s3_prefixes]
            conditions = {"StringLike": {"s3:prefix": prefixes}} if prefixes else None
            allow(role, permission.actions, [self._arn(arn) for arn in permission.resources], _PATTERNS, conditions)

    def _arn(self, pattern: str) -> str:
        if self._bucket:
            pattern = pattern.replace(f"arn:{{partition}}:s3:::{HOME_BUCKET}", self._bucket.bucket_arn)
        here = {"partition": Aws.PARTITION, "region": Aws.REGION, "account": Aws.ACCOUNT_ID}
        return self._settings.unmask(re.sub(r"\{(partition|region|account)\}", lambda name: here[name[1]], pattern))


def _pattern(path: str) -> str:
    return absolute(templates.as_glob(path), f"s3://{HOME_BUCKET}")


def _located(source: Connector) -> Connector:
    """The source with its own `path`, if it has one, as an absolute pattern."""
    path = file_of(source)
    return source.model_copy(update={"path": _pattern(path)}) if path else source


def _files_of(side: SideSpec, pattern: str) -> str:
    """All that a side with this pattern stands for. For a file in Iceberg's metadata/, that is its table's folder."""
    folder = pattern.rpartition("/")[0]
    return folder.removesuffix("metadata") if is_iceberg_metadata(side) and folder.endswith("/metadata") else pattern


def _log_of(side: SideSpec) -> str | None:
    """The folder that says which files are in the side, if it is or may be a lake table."""
    pattern = _pattern(side.target)
    if is_iceberg_metadata(side):
        table = _files_of(side, pattern)
        return pattern if table == pattern else f"{table}metadata/"  # Only its content tells what a lone file is.
    return join(pattern, "_delta_log/") if may_be_delta(side) else None


def _secret_arns(secret: str) -> list[str]:
    """The ARNs that a secret's name may mean. A full ARN ends in six random characters, which a name leaves out."""
    if secret.startswith("arn:") or is_token(secret):
        return [secret, f"{secret}-??????"]
    return [f"arn:{{partition}}:secretsmanager:{{region}}:{{account}}:secret:{secret}-??????"]
