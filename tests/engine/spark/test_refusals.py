import pytest

from tieout.engine.runtime.budget import way_out
from tieout.engine.spark.failures import TaskFailure, failure_in, named_failures
from tieout.errors import BadInput, InternalError, SourceMisconfigured, TooLarge
from tieout.pipeline.spec.compare_table import CompareSpec


@pytest.mark.parametrize("engine", ["spark", "auto"])
@pytest.mark.parametrize("b", ["in/{date}.xlsx", {"path": "in/", "format": "xlsx"}])
def test_a_workbook_is_refused_when_the_pipeline_is_read(engine, b):
    with pytest.raises(BadInput, match=f'Spark cannot read workbooks. Leave out engine = "{engine}"'):
        CompareSpec.parse({"a": "previous", "b": b, "key": "k", "engine": engine})


def test_a_failure_is_found_again_in_the_text_of_a_stack_trace():
    sent = TaskFailure(SourceMisconfigured('é "quoted"\n]second line'))
    found = failure_in(f"Traceback\n    raise TaskFailure(error)\nfailures.TaskFailure: {sent}\n\n\tat org.apache")
    assert (type(found), str(found)) == (SourceMisconfigured, str(sent.error))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("java.io.IOException: No space left on device", TooLarge, "`workers`"),
        ("Lost task 1.3: ExecutorLostFailure (executor 2 exited)", TooLarge, "`worker_type`"),
        ("ModuleNotFoundError: No module named 'tieout'", BadInput, "PYSPARK_PYTHON"),
        ("An error occurred\n: org.apache.spark.SparkException: Job cancelled\n\tat org", InternalError, "cancelled"),
    ],
)
def test_what_spark_itself_reports_gets_a_name(text, error, message):
    found = failure_in(text)
    assert type(found) is error and message in str(found)


def test_a_bucket_that_is_too_large_is_not_told_to_use_spark():
    with pytest.raises(TooLarge, match="`workers`") as failure, named_failures():
        raise TooLarge(way_out("disk"))
    assert "engine =" not in str(failure.value)
