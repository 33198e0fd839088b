"""Builds for pip by running CMakeLists.txt, and packing what it installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent


class BuildWithAment(build_ext):
    def run(self) -> None:
        staged = self._cmake_install(Path(self.build_temp).resolve())
        generated = staged / "python" / "pi05_ros"
        package = (SOURCE if self.inplace else Path(self.build_lib)) / "pi05_ros"
        for kind in ("action", "msg", "srv"):
            shutil.copytree(generated / kind, package / kind, ignore=shutil.ignore_patterns("*.c"), dirs_exist_ok=True)
        for library in generated.glob("*.so"):
            shutil.copy2(library, package)
        # The libraries, the ament index, config/, launch/ and models/ go under the environment's prefix.
        for path in sorted([*(staged / "lib").rglob("*"), *(staged / "share").rglob("*")]):
            if path.is_file():
                self.distribution.data_files.append((str(path.parent.relative_to(staged)), [str(path)]))

    def _cmake_install(self, work: Path) -> Path:
        import ament_package

        # <prefix>/lib/python3.x/site-packages/ament_package: under build isolation, not sys.prefix.
        prefix = str(Path(ament_package.__file__).parents[4])
        environment = os.environ | {"AMENT_PREFIX_PATH": prefix, "CMAKE_PREFIX_PATH": prefix}
        environment["PATH"] = os.pathsep.join([f"{prefix}/bin", os.environ["PATH"]])
        shutil.rmtree(work, ignore_errors=True)
        build, staged = work / "cmake", work / "staged"
        settings = {
            "BUILD_TESTING": "OFF",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_PREFIX": staged,
            "PYTHON_INSTALL_DIR": "python",
            "Python3_EXECUTABLE": sys.executable,
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        subprocess.run(
            ["cmake", "-S", SOURCE, "-B", build, "-GNinja", "-Wno-dev", *definitions], env=environment, check=True
        )
        subprocess.run(["cmake", "--build", build, "--target", "install"], env=environment, check=True)
        return staged

    # The placeholder extension below has no file of its own to report.
    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


class DistributionWithData(Distribution):
    def has_data(self) -> bool:
        """An editable install asks this before it installs `data_files`."""
        return True


setup(
    distclass=DistributionWithData,
    cmdclass={"build_ext": BuildWithAment},
    ext_modules=[Extension("pi05_ros.interfaces", sources=[])],
    data_files=[("share/pi05_ros", ["package.xml"])],
)
