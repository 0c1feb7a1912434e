import pytest
import trustme

from tieout.connectors.registry import address_in
from tieout.errors import BadInput


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MYSQL_PWD", raising=False)
    return tmp_path


def test_a_whole_url():
    address = address_in("mariadb://a%40b:p%2Fw+d@[::1]:3307/my%20shop?ssl-mode=required")
    assert (address.source.address, address.source.database, address.source.tls) == (
        ("::1", 3307),
        "my shop",
        "require",
    )
    assert address.secret == {"user": "a@b", "password": "p/w+d"}
    assert address.label == "mariadb://a@b@[::1]:3307/my shop"
    assert "w+d" not in repr(address)


def test_the_default_is_to_verify(home):
    authority = trustme.CA().cert_pem
    authority.write_to_path(home / "ca.pem")
    source = address_in("mysql://me@db.example.com?ssl_ca=~/ca.pem").source
    assert (source.tls, source.ca_certificate, source.database) == ("verify", authority.bytes().decode(), None)


def test_the_url_comes_before_the_option_file_and_that_before_the_environment(home, monkeypatch):
    monkeypatch.setenv("MYSQL_PWD", "from-environment")
    assert address_in("mysql://me@h/shop").secret["password"] == "from-environment"
    (home / ".my.cnf").write_text(
        '[client]\nuser = ada # a comment\n#user = no\npassword="a#b\\s\\"c" # too\nport=3307\nssl_mode=DISABLED\n'
        "quick\n[mysqldump]\npassword = other\n"
    )
    address = address_in("mysql://h/shop")
    assert (address.secret, address.source.tls) == ({"user": "ada", "password": 'a#b "c'}, "off")
    assert address.label == "mysql://ada@h:3307/shop"
    address = address_in("mysql://me:own@h:1/shop?ssl-mode=VERIFY_IDENTITY")
    assert (address.secret["password"], address.source.port, address.source.tls) == ("own", 1, "verify")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://me:hunter2", "cannot be read"),
        ("mysql://me:hunter2@/shop", "cannot be read"),
        ("mysql://me:hunter2/x@h/shop", "cannot be read"),
        ("mysql://me:12/hunter2@h", "cannot be read"),
        ("mysql://me:12?hunter2@h", "cannot be read"),
        ("mysql://me:12#hunter2@h", "cannot be read"),
        ("mysql://me:[hunter2@h/shop", "cannot be read"),
        ("mysql://me:hunter2@a..b/shop", "cannot be read"),
        ("mysql://me:hunter2@h/shop/orders", "cannot be read"),
        ("mysql://h/shop?password=hunter2", "only the parameters"),
        ("mysql://h/shop?ssl-mode=REQUIRED&ssl_mode=DISABLED", "each once"),
        ("mysql://me:hunter2@h/shop?ssl-mode=PREFERRED", "not supported"),
        ("mysql://h/shop?ssl-ca=hunter2", "ssl-ca names"),
        (f"mysql://h/shop?ssl-ca={__file__}", "PEM"),
    ],
)
def test_a_wrong_url_is_never_quoted(url, message):
    with pytest.raises(BadInput, match=message) as refusal:
        address_in(url)
    assert "hunter2" not in str(refusal.value)
