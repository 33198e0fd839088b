import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from ros_harness import fresh_environment

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture
def source(tmp_path):
    """A copy of what a clone holds, so that nothing is built in the checkout."""
    ignored = shutil.ignore_patterns(".*", "build", "install", "log", "out", "__pycache__", "*.so", "*.egg-info")
    copy = shutil.copytree(ROOT, tmp_path / "src" / "pi05_ros", ignore=ignored)
    for generated in ("action", "msg", "srv"):
        shutil.rmtree(copy / "pi05_ros" / generated, ignore_errors=True)
    return copy


@pytest.mark.live
def test_a_colcon_build_runs_the_main_job(source, tmp_path):
    environment = fresh_environment() | dict.fromkeys(("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"), sys.prefix)
    environment |= {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}", "PI05_PYTHON": sys.executable}
    script = f"""
        set -e
        colcon build --cmake-args -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="{sys.executable}" -Wno-dev
        rm -r src
        source install/local_setup.bash
        python -c 'from pi05_ros import msg, paths; print(msg.__file__, paths.resource("models"))' > where
        install/pi05_ros/lib/pi05_ros/pi05 up prompt:="clean the kitchen" seed:=90002 exit_when_done:=1 report:=score
    """
    subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, check=True, timeout=600)
    assert all(Path(path).is_relative_to(tmp_path / "install") for path in (tmp_path / "where").read_text().split())
    assert (tmp_path / "install/pi05_ros/share/pi05_ros/launch/home_cleaning.launch.py").is_file()
    assert json.loads((tmp_path / "score").read_text())["picked"] >= 1


def test_a_wheel_holds_the_messages_the_robots_and_the_model(source, tmp_path):
    command = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "--no-index", "-w", tmp_path]
    subprocess.run([*command, source], check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    for ending in (
        "pi05_ros/msg/_action_chunk.py",
        "pi05_ros/nodes/executor.py",
        "lib/libpi05_ros__rosidl_typesupport_fastrtps_c.so",
        "share/pi05_ros/config/robots/sim.yaml",
        "share/pi05_ros/models/nano/model.safetensors",
    ):
        assert any(name.endswith(ending) for name in names), ending
