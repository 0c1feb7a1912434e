"""PGP in a deployed pipeline: who gets the library and the secret, and what is kept."""

import pytest

from emulator.template import Deployment, new_stack, synthesize
from tests.support.accesses import needed_for
from tests.support.packages import KeyPair, encrypted, packed, pgp_secret
from tests.support.pipelines import Consumer, as_csv, deploy, four_counts, march
from tests.support.policies import Access, Policies
from tieout.errors import BadInput
from tieout.pipeline.spec.model import PipelineSpec
from tieout_cdk import Pipeline
from tieout_cdk._sides import libraries_to_compare, libraries_to_control, libraries_to_fetch

SECRETS = "arn:aws:secretsmanager:us-east-1:123456789012:secret"


def comparing(secret, **more):
    return {"a": "previous", "b": {"path": "in/{date}/", "format": "csv", "pgp_secret": secret}, "key": "sku", **more}


@pytest.mark.parametrize(
    ("compare", "engines"),
    [
        (comparing(None, engine="auto"), []),
        (comparing("pgp"), ["arrow"]),
        (comparing("pgp", engine="spark"), ["spark"]),
        (comparing("pgp", engine="auto"), ["arrow", "spark"]),
    ],
)
def test_only_the_engines_that_may_need_the_library_get_it(compare, engines):
    spec = PipelineSpec.parse({"name": "prices", "compare": compare})
    assert [it for it in ("arrow", "spark") if "pgp" in libraries_to_compare(spec, it).extras] == engines
    assert not libraries_to_control(spec).extras | libraries_to_fetch(spec).extras


def test_each_secret_is_for_the_roles_that_compare_with_it():
    stack = new_stack()
    engines = {"small": "arrow", "large": "spark", "either": "auto"}
    Pipeline(stack, "feed", compare=[comparing(name, name=name, engine=engine) for name, engine in engines.items()])
    deployment = Deployment(synthesize(stack))

    def readers(secret):
        asks = {
            it.logical_id: Access(it.arn, "secretsmanager:GetSecretValue", f"{SECRETS}:{secret}-AbCdEf")
            for it in deployment.of_type("AWS::IAM::Role")
        }
        return {name.partition("Role")[0] for name, access in asks.items() if Policies(deployment).allow(access)}

    function, job = {"feedCompareFunction"}, {"feedSparkJob"}
    assert [readers(name) for name in (*engines, "small-change")] == [function, job, function | job, set()]


def test_a_secret_in_the_environment_is_refused():
    with pytest.raises(BadInput, match=r'compare\.b\.pgp_secret: "env:KEY" works only in local runs'):
        Pipeline(new_stack(), "feed", compare=comparing("env:KEY"))


@pytest.mark.long
def test_deliveries_are_kept_as_they_came_and_stay_the_baseline_through_a_change_of_keys(cloud):
    old, new, vendor, successor = (KeyPair() for _ in range(4))
    secrets = cloud.client("secretsmanager")
    secrets.create_secret(Name="kept/pgp", SecretString=pgp_secret(old, signer=vendor))
    deploy(cloud, compare=comparing("kept/pgp"), then=[{"lambda": "load"}])
    consumer = Consumer(cloud)

    def night(day, content=None, name="p.zip.pgp"):
        cloud.advance(max(cloud.now, march(day)))
        if content:
            cloud.put(f"in/2026-03-{day:02}/{name}", content)
        return cloud.run({"date": f"2026-03-{day:02}"})

    def store(text):
        secrets.put_secret_value(SecretId="kept/pgp", SecretString=text)

    first = packed("p.zip.pgp", as_csv({"apple": 1, "pear": 2}), old, vendor)
    assert four_counts(night(2, first).output) == (0, 0, 0, 2)
    kept = [key for key in cloud.keys("state/prices/deliveries/") if "/files/" in key]
    assert [(key.rpartition("/")[2], cloud.get(key)) for key in kept] == [("p.zip.pgp", first)]

    unsigned = night(3, encrypted(as_csv({"apple": 9}), old), "p.csv.pgp")
    assert (unsigned.error, "it is not signed" in unsigned.message) == ("BadInput", True)
    assert [key for key in cloud.keys("results/") if "2026-03-03" in key] == []

    store(pgp_secret(new, signer=successor))
    too_soon = night(4, packed("p.zip.pgp", as_csv({"apple": 1, "pear": 3}), new, successor))
    assert "This is a kept delivery, so keep its key" in too_soon.message
    store(pgp_secret(old, new, signer=successor))
    assert four_counts(night(4).output) == (0, 1, 1, 0)

    store(pgp_secret(new))  # Now only the baseline is encrypted.
    assert four_counts(night(5, as_csv({"pear": 3}), "p.csv").output) == (1, 1, 0, 0)
    assert consumer.prices == {"pear": 3}

    asked = [it for call in cloud.calls for it in needed_for(call) if it.action == "secretsmanager:GetSecretValue"]
    assert asked and all(map(Policies(cloud.deployment).allow, asked))
    assert not any(word in cloud.logs for word in ("apple", "BEGIN PGP"))
