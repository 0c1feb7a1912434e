"""Publishing that takes more than one call of a function."""

import json
import random
from collections import Counter

import pytest

from emulator.calls import Killed, aws_error
from emulator.functions import Context
from tests.support.faults import faulty_s3
from tests.support.pipelines import LOADER, as_csv, as_first_released, deploy, edit_definition, four_counts, march
from tieout.connectors.locations import store_for
from tieout.connectors.storage.transfer import OutOfTime, Resume, copy_files

pytestmark = pytest.mark.long

PARTS = {"compare": {"a": "previous", "b": "in/", "key": "sku"}, "then": [{"lambda": LOADER}]}
TWO_PATHS = {"compare": {"a": "a.csv", "b": "b.csv", "key": "sku"}, "then": [{"lambda": LOADER}]}
PUBLISH = "Check the limits and publish"


def deliver_parts(cloud, count):
    for number in range(count):
        cloud.put(f"in/{number:02}.csv", as_csv({number: 1}))


def copies(cloud):
    made = Counter()
    cloud.after_hooks.append(lambda call: call.operation == "CopyObject" and made.update([call.params["Key"]]))
    return made


@pytest.fixture
def short_of_time(monkeypatch):
    def remaining(function):
        return 1000 if "Control" in function.function_name else 900_000

    monkeypatch.setattr(Context, "get_remaining_time_in_millis", remaining)


def test_the_state_machine_carries_on_until_all_is_copied(cloud, short_of_time):
    loader, made = deploy(cloud, **PARTS), copies(cloud)
    deliver_parts(cloud, 14)
    summaries = []
    cloud.state_hooks.append(lambda _, name, __: name == PUBLISH and summaries.extend(cloud.keys("results/")))
    run = cloud.run()
    assert (run.states.count(PUBLISH), summaries, loader.inputs) == (3, [], [run.output])
    assert list(made.values()) == [1] * (14 + 4 + 1)
    cloud.now = march(3)
    assert four_counts(cloud.run().output) == (0, 14, 0, 0)


def test_an_older_definition_gets_no_answer_until_all_is_copied(cloud, short_of_time):
    loader, made = deploy(cloud, **PARTS), copies(cloud)
    edit_definition(cloud, as_first_released)
    deliver_parts(cloud, 14)
    killed = []

    def kill_once(call):
        if call.operation == "CopyObject" and call.params["Key"].endswith("13.csv") and not killed:
            killed.append(call)
            raise Killed

    cloud.hooks.append(kill_once)
    run = cloud.run()
    assert (len(killed), loader.inputs, list(made.values())) == (1, [run.output], [1] * (14 + 4 + 1))


class TestOneTimeTwoRuns:
    """Each run's files have the same names and sizes as the other's."""

    DIFFERENT = "results/prices/different/run_date=2026-03-02/different.csv"

    def fail_at_the_report(self, cloud, price):
        def refuse(call):
            if call.writes and call.params.get("Key", "").startswith("results/prices/report/"):
                raise aws_error("AccessDenied", 403)

        cloud.put("b.csv", as_csv({"x": price}))
        cloud.hooks.append(refuse)
        run = cloud.run()
        cloud.hooks.clear()
        assert (run.error, cloud.keys("results/prices/summary/")) == ("SourceMisconfigured", [])
        return run

    @pytest.fixture(autouse=True)
    def pipeline(self, cloud):
        deploy(cloud, **TWO_PATHS)
        cloud.put("a.csv", as_csv({"x": 0}))

    def test_a_redrive_copies_only_what_is_missing(self, cloud):
        made = copies(cloud)
        assert self.fail_at_the_report(cloud, 1).redrive().output["status"] == "released"
        assert list(made.values()) == [1] * 5
        assert len(cloud.keys("results/")) == 6

    def test_neither_takes_the_others_files_for_its_own(self, cloud):
        first = self.fail_at_the_report(cloud, 1)
        self.fail_at_the_report(cloud, 2)
        assert cloud.get(self.DIFFERENT) == b"sku,price\nx,2\n"
        result = first.redrive().output
        assert cloud.get(self.DIFFERENT) == b"sku,price\nx,1\n"
        summary = json.loads(cloud.get("results/prices/summary/run_date=2026-03-02/summary.json"))
        assert summary["run_id"] == result["run_id"]

    def test_one_that_loses_its_claim_starts_again(self, cloud):
        def overtake(call):
            if call.operation == "CopyObject" and call.params["Key"] == self.DIFFERENT:
                cloud.after_hooks.remove(overtake)
                cloud.put("results/prices/_publishing_run_date=2026-03-02", "another run")
                cloud.put(self.DIFFERENT, as_csv({"x": 2}))

        cloud.put("b.csv", as_csv({"x": 1}))
        cloud.after_hooks.append(overtake)
        assert cloud.run().output["status"] == "released"
        assert cloud.get(self.DIFFERENT) == b"sku,price\nx,1\n"

    def test_outputs_that_have_expired_are_not_released(self, cloud):
        run = self.fail_at_the_report(cloud, 1)
        (key,) = (key for key in cloud.keys("runs/") if key.endswith("different.csv"))
        cloud.client("s3").delete_object(Bucket=cloud.deployment.bucket, Key=key)
        assert (run.redrive().error, cloud.outside[LOADER].inputs) == ("BadInput", [])


@pytest.mark.parametrize("fault", [None, (404, "NoSuchUpload"), (403, "AccessDenied")])
def test_one_very_large_file_is_copied_over_several_calls(cloud, moto_url, monkeypatch, fault):
    monkeypatch.setattr("tieout.connectors.files.s3.long_copy._PART_SIZE", 1000)
    monkeypatch.setattr("tieout.connectors.files.s3.long_copy._PARTS_PER_ROUND", 2)
    monkeypatch.setattr("moto.s3.models.S3_UPLOAD_PART_MIN_SIZE", 1000)
    deploy(cloud, **PARTS)
    bucket, content, s3 = cloud.deployment.bucket, random.Random(1).randbytes(4500), cloud.client("s3")
    cloud.put("large", content)
    home = f"s3://{bucket}"
    wanted = [(store_for(home).stat(f"{home}/large"), f"{home}/kept/large")]

    def copy(*, out_of_time):
        copy_files(wanted, Resume([f"{home}/kept"], f"{home}/notes", lambda: out_of_time))

    for parts in (2, 4):
        with pytest.raises(OutOfTime):
            copy(out_of_time=True)
        (upload,) = s3.list_multipart_uploads(Bucket=bucket)["Uploads"]
        place = {"Bucket": bucket, "Key": "kept/large", "UploadId": upload["UploadId"]}
        assert (len(s3.list_parts(**place)["Parts"]), cloud.keys("kept/")) == (parts, [])
    with faulty_s3(moto_url, monkeypatch) as proxy:
        proxy.fault = lambda request: fault if upload["UploadId"] in request.path else None
        copy(out_of_time=False)
    assert (cloud.get("kept/large"), cloud.keys("notes/")) == (content, [])
