"""Builds the wheel's native files with Bazel: the module, and what it needs of the package."""

import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The first Python whose stable ABI nanobind can use. Each older one needs a module of its own.
STABLE_ABI = (3, 12)
FROM_PACKAGE = [
    "bin/runnel",
    "lib/librunnel.so.2",
    "lib/runnel",
    "share/licenses",
    "share/runnel/digits",
]


class NativeFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("Runnel's native files are not in its sources; install without -e")
        if sys.platform != "linux" or sysconfig.get_config_var("Py_GIL_DISABLED"):
            raise RuntimeError("Runnel needs Linux, and a Python with the GIL")
        major, minor = min(sys.version_info[:2], STABLE_ABI)
        stable = (major, minor) == STABLE_ABI
        python = f"cp{major}{minor}"
        abi = "abi3" if stable else python
        build_data["tag"] = f"{python}-{abi}-manylinux_2_28_{platform.machine()}"
        build_data["pure_python"] = False
        self.scratch = tempfile.TemporaryDirectory()
        self.build([] if stable else [f"--define=runnel_python={major}.{minor}"])
        build_data["force_include"][self.scratch.name] = "runnel"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def build(self, flags: list[str]) -> None:
        root, scratch = Path(self.root), self.scratch.name
        built = root / "bazel-bin"
        # pip builds a URL in a clone that it then deletes, and Bazel's files lie elsewhere.
        temporary = not built.exists()
        try:
            targets = ["//:dist", "//bindings/python:native_files"]
            subprocess.run([root / "bazelw", "build", *flags, *targets], cwd=root, check=True)
            archive = built / "runnel.tar.gz"
            subprocess.run(["tar", "-xzf", archive, "-C", scratch, *FROM_PACKAGE], check=True)
            shutil.copytree(built / "bindings/python/wheel", scratch, dirs_exist_ok=True)
        finally:
            if temporary:
                subprocess.run([root / "bazelw", "clean", "--expunge"], cwd=root, check=False)
