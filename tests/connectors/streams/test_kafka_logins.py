import ssl
from base64 import urlsafe_b64decode
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme

from tests.connectors.contract import HOUR, expect
from tests.connectors.service_contracts import source_of
from tests.connectors.standins import kafka_door
from tests.connectors.standins.aws import allows
from tests.connectors.standins.kafka_cluster import Cluster
from tests.connectors.standins.kafka_door import PASSWORD, USER, Door
from tests.connectors.standins.server import server_tls

AUTHORITY = trustme.CA()
TRUST = {"ca_cert": AUTHORITY.cert_pem.bytes().decode()}
MSK = "arn:aws:kafka:eu-west-1:123456789012:{}/events/5f7c-1"
GROUP = {"task": "loader"}


@pytest.fixture
def cluster():
    with Cluster() as cluster:
        cluster.steer("topic_create", "orders", 1, 1)
        cluster.write("orders", 0, 2 * HOUR, 0 * HOUR)
        cluster.commit("loader", "orders", {0: 1})
        yield cluster


def source_at(door, **settings):
    return source_of(type="kafka", endpoint=door.endpoint, topics=["orders"], secret="env:LOGIN", **settings)


@pytest.mark.parametrize("auth", ["plain", "scram-sha-256", "scram-sha-512"])
def test_passwords_over_tls(cluster, set_secret, auth):
    with Door(cluster, server_tls(AUTHORITY), auth.upper()) as door:
        set_secret(**TRUST, **{"user" if auth == "plain" else "username": USER}, password=PASSWORD)
        expect("ready", source_at(door, auth=auth), GROUP)
        set_secret(**TRUST, user=USER, password="wrong")
        assert "the credentials" in expect("misconfigured", source_at(door, auth=auth), GROUP)


def test_a_mechanism_that_the_brokers_do_not_offer(cluster, set_secret):
    set_secret(user=USER, password=PASSWORD)
    with Door(cluster, mechanism="SCRAM-SHA-512") as door:
        assert "`auth`" in expect("misconfigured", source_at(door, auth="plain", tls=False), GROUP)


@pytest.mark.parametrize("fault", ["another authority", "another name", "not a certificate"])
def test_a_broker_that_cannot_be_verified_is_sent_nothing(cluster, set_secret, fault):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer = trustme.CA() if fault == "another authority" else AUTHORITY
    issuer.issue_cert("127.0.0.2" if fault == "another name" else "127.0.0.1").configure_cert(tls)
    set_secret(**{"ca_cert": "text"} if fault == "not a certificate" else TRUST)
    with Door(cluster, tls) as door:
        assert "certificates" in expect("misconfigured", source_at(door), GROUP)
    assert not door.api_keys


def test_a_client_certificate(cluster, set_secret):
    tls, own = server_tls(AUTHORITY), AUTHORITY.issue_cert("tieout.test")
    tls.verify_mode = ssl.CERT_REQUIRED
    AUTHORITY.configure_trust(tls)
    pair = {"client_cert": own.cert_chain_pems[0], "client_key": own.private_key_pem}
    set_secret(**TRUST, **{name: pem.bytes().decode() for name, pem in pair.items()})
    with Door(cluster, tls) as door:
        expect("ready", source_at(door), GROUP)


def test_a_missing_client_certificate_fails_at_once(cluster, set_secret):
    tls = server_tls(AUTHORITY)
    tls.verify_mode = ssl.CERT_REQUIRED
    set_secret(**TRUST)
    with Door(cluster, tls) as door:
        assert "certificates" in expect("misconfigured", source_at(door), GROUP)


def test_msk_iam_signs_with_the_role_only_reads_and_is_granted_each_request(cluster, set_secret):
    set_secret(**TRUST)
    with Door(cluster, server_tls(AUTHORITY), "OAUTHBEARER") as door:
        source = source_at(door, auth="msk-iam", cluster_arn=MSK.format("cluster"))
        expect("ready", source, GROUP)

    signed = parse_qs(urlsplit(urlsafe_b64decode(f"{door.tokens[0]}==").decode()).query)
    assert signed["Action"] == ["kafka-cluster:Connect"]
    key, _, region, service, _ = signed["X-Amz-Credential"][0].split("/")
    assert (key, region, service) == ("testing", "eu-west-1", "kafka-cluster")

    topic, group = f"{MSK.format('topic')}/orders", f"{MSK.format('group')}/loader"
    # Any other request, such as one to join the group or commit, fails the test.
    needs = {
        kafka_door.METADATA: ("DescribeTopic", topic),
        kafka_door.LIST_OFFSETS: ("DescribeTopic", topic),
        kafka_door.FETCH: ("ReadData", topic),
        kafka_door.FIND_COORDINATOR: ("DescribeGroup", group),
        kafka_door.OFFSET_FETCH: ("DescribeGroup", group),
    }
    assert door.api_keys == needs.keys()
    for action, arn in (("Connect", MSK.format("cluster")), *needs.values()):
        assert allows(source.permissions("loader"), f"kafka-cluster:{action}", arn)
