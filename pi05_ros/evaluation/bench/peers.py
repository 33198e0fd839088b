"""Times other π0.5 runtimes on the same machine and shape, each in its own Python."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.bench.case import Case
from pi05_ros.timing import percentiles_ms

_SCRIPT = Path(__file__).with_name("peer_script.py")


def peers(python: str, case: Case, limit_s: float) -> Iterator[dict[str, Any]]:
    """One row for each way to run what `python` has installed. One that fails or passes `limit_s` says so."""
    if case.size != "full":
        raise Pi05Error("peers come only in full size; add --size full")

    def run(*words: str) -> Any:
        command = [python, "-I", str(_SCRIPT), *words]
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            timeout=limit_s,
            check=False,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )
        if done.returncode:
            lines = [f"it ended with status {done.returncode}", *done.stderr.strip().splitlines()]
            causes = [line for line in lines if re.match(r"[\w.]+(Error|Exception|Failed|Unsupported)\b", line)]
            raise Pi05Error((causes or lines)[-1][:300])
        return json.loads(done.stdout.splitlines()[-1])

    for name in run():
        try:
            answer = run(name, json.dumps(asdict(case)))
            yield {"peer": name, "version": answer["version"], "action_ms": percentiles_ms(answer["taken_s"])}
        except Pi05Error as failure:
            yield {"peer": name, "failed": str(failure)}
        except subprocess.TimeoutExpired:
            yield {"peer": name, "failed": f"not finished after {limit_s:g} s"}
