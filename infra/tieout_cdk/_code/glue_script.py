"""The script that Glue runs. It is uploaded alone, and imports tieout from the job's wheel."""

import argparse


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--tieout_request", required=True)
    arguments, _glues_own = parser.parse_known_args()

    from pyspark.sql import SparkSession

    from tieout.pipeline.steps.spark import run_request

    SparkSession.builder.getOrCreate()  # Started here, so that it has Glue's settings for the cluster.
    run_request(arguments.tieout_request)


if __name__ == "__main__":
    main()
