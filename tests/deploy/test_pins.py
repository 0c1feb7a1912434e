"""The functions get fixed versions, and they are the ones that the tests ran on."""

import tomllib

from packaging.requirements import Requirement

from tests.support.tools import ROOT
from tieout.connectors.registry import CONNECTORS, connector_class

PINS = ROOT / "infra" / "tieout_cdk" / "pins"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NOT_CLIENTS = {"base", "compare", "calendar", "report", "pgp"}
ONLY_FOR_THE_CLI = {"rich", "typer"}


def requirements(*paths):
    return [Requirement(line) for path in paths for line in path.read_text().splitlines()]


def test_every_pin_is_one_exact_version_and_no_address():
    pins = requirements(*PINS.rglob("*.txt"), *(ROOT / "requirements").glob("*.txt"))
    assert len(pins) > 100
    assert [str(pin) for pin in pins if [spec.operator for spec in pin.specifier] != ["=="] or pin.url] == []


def test_the_functions_versions_are_among_those_of_the_test_environment():
    tested = {(pin.name, pin.specifier) for pin in requirements(ROOT / "requirements" / "dev.txt")}
    assert [str(pin) for pin in requirements(*PINS.glob("*.txt")) if (pin.name, pin.specifier) not in tested] == []


def test_any_sources_can_share_a_bundle():
    pins = {(pin.name, pin.specifier) for pin in requirements(*PINS.glob("*.txt"))}
    assert len(pins) == len(dict(pins))


def test_every_dependency_of_the_package_is_pinned_for_the_functions():
    needed = {Requirement(line).name for line in PROJECT["dependencies"]} - ONLY_FOR_THE_CLI
    assert needed - {pin.name for pin in requirements(*(PINS / f"{part}.txt" for part in NOT_CLIENTS))} == set()


def test_every_source_that_needs_a_client_has_it_pinned():
    extras = {connector_class(kind).extra for kind in CONNECTORS} - {None}
    assert extras == {path.stem for path in PINS.glob("*.txt")} - NOT_CLIENTS
    for extra in extras:
        needed = {Requirement(line).name for line in PROJECT["optional-dependencies"][extra]}
        assert needed <= {pin.name for pin in requirements(PINS / f"{extra}.txt")}, extra
