"""Links to the AWS console."""

from urllib.parse import quote

from tieout.connectors.files.s3.console import console_page, s3_page


def execution_link(execution: str) -> str:
    return f"{console_page('states/home', *_place_of(execution))}#/v2/executions/details/{quote(execution, safe=':')}"


def file_link(location: str, execution: str) -> str:
    return s3_page(location, *_place_of(execution))


def _place_of(arn: str) -> tuple[str, str]:
    _, partition, _, region = arn.split(":")[:4]
    return partition, region
