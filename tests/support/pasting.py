"""Reads a printed command as a shell would."""

import subprocess


def pasted(printed):
    """The arguments that bash gives `tieout`, when the last line of this text is pasted into it."""
    line = printed.splitlines()[-1].strip().removeprefix("Next: ")
    script = f"tieout() {{ printf '%s\\0' \"$@\"; }}; {line}"
    return subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")[:-1]
