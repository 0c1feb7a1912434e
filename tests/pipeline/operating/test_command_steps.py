"""A local run starts its commands, and records a release only if they all succeed."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tests.pipeline.operating.conftest import COMPARE
from tieout.errors import BadInput, DownstreamFailed
from tieout.pipeline.hosts.command_steps import run_command
from tieout.pipeline.spec.deploy_tables import Step
from tieout.pipeline.state import clock
from tieout.pipeline.state.run import Result

PRICES = dict.fromkeys("abcdefghij", 1)


def test_a_failed_load_is_not_recorded_so_the_next_night_covers_its_changes(shop):
    shop.night(2, PRICES)
    Path("broken").touch()
    failed = shop.night(3, PRICES | {"a": 2})
    assert (failed.status, "exited with 3. The run was not recorded" in failed.err) == (2, True)
    Path("broken").unlink()
    shop.night(4, PRICES | {"a": 2, "b": 2})
    assert shop.held == PRICES | {"a": 2, "b": 2}


def test_no_step_runs_for_a_rejected_or_held_run(shop):
    shop.night(2, PRICES)
    shop.night(4, PRICES | {"k": 1})
    assert (shop.night(5, {"a": 1}).status, "Held" in shop.night(3, PRICES).out) == (1, True)
    assert shop.held == PRICES | {"k": 1}


def test_steps_run_in_order_in_the_files_folder_with_no_shell_and_off_standard_output(tieout):
    script = "import sys; open('log', 'a').write(sys.argv[1]); print('noise'); sys.exit(sys.argv[1] == 'stop')"
    steps = (json.dumps([sys.executable, "-S", "-c", script, word]) for word in ("$HOME;*", "stop", "never"))
    Path("jobs").mkdir()
    Path("a.csv").touch()
    check = '[[check]]\npath = "a.csv"\nmax_checks = 1\n'
    Path("jobs/gate.toml").write_text(check + "".join(f"[[then]]\ncommand = {step}\n" for step in steps))
    done = tieout("run jobs/gate.toml --json")
    assert (json.loads(done.out)["error"], done.err.count("noise")) == ("DownstreamFailed", 2)
    assert Path("jobs/log").read_text() == "$HOME;*stop"


@pytest.mark.parametrize(
    ("command", "seconds", "fault"),
    [
        (["./no-such-program", "--password=hunter2"], 60, "could not be started in .*: No such file or directory"),
        (["sleep", "60"], 0, "was killed, since the run passed its timeout"),
        (["sh", "-c", "kill -9 $$"], 60, "was ended by a signal"),
    ],
)
def test_a_step_that_does_not_exit_with_0_fails(tmp_path, command, seconds, fault):
    now = clock.now()
    result = Result(pipeline="p", run_id="r", date=now.date(), scheduled_time=now)
    with pytest.raises(DownstreamFailed, match=fault) as failure:
        run_command(Step(command=command), 1, result, tmp_path, now + timedelta(seconds=seconds))
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ('command = "python3 load.py"', "write the program and each argument apart"),
        ("command = []", "write the program and each argument apart"),
        ('lambda = "load"', "no run could start them all"),
    ],
)
def test_steps_that_cannot_run_are_refused(shop, step, message):
    shop.write(f"{COMPARE}[[then]]\n{step}\n")
    assert message in shop.tieout("validate prices.toml").err


@pytest.mark.long
def test_a_command_is_refused_at_synth():
    from emulator.template import new_stack
    from tieout_cdk import Pipeline

    with pytest.raises(BadInput, match="then #1: a command works only in local runs"):
        Pipeline(new_stack(), "gate", check={"path": "a.csv", "max_checks": 1}, then=[{"command": ["true"]}])
