"""Runs clang-tidy on each file of compile_commands.json that has changed.

A file that passed is remembered in the cache, by its flags, the checks, and the content of every
project file that it includes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = [".clang-tidy", "tools/lint_packages.txt", "third_party/packages.txt"]

# The system's standard library, which the build uses, and one warning in place of GCC's.
EXTRA_FLAGS = [
    "--target=x86_64-linux-gnu",
    "--sysroot=/",
    "--gcc-toolchain=/usr",
    "-Wno-everything",
    "-Wno-error",
    "-Wreserved-identifier",
]

# These name a file's own input and outputs.
OWN_WORDS = re.compile(r"-c|-o|-MD|-MF|-frandom-seed=.*|.*\.(cc?|d|o)")


@functools.cache
def includes(file: Path) -> list[Path]:
    names = re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE)
    places = (
        base / name.replace(".pb.h", ".proto")
        for name in names
        for base in (ROOT, ROOT / "include")
    )
    return [place for place in places if place.is_file()]


@dataclass
class Unit:
    """A source file, with its flags. Those in `prelude` include its precompiled header."""

    source: str
    flags: list[str]
    prelude: list[str]

    @staticmethod
    def of(source: str, command: list[str], precompiled: bool) -> "Unit":
        words = [word for word in command[1:] if not OWN_WORDS.fullmatch(word)]
        prelude = [word for word in words if word.startswith("-include")]
        flags = [word for word in words if word not in prelude] + EXTRA_FLAGS
        return Unit(source, flags, prelude if precompiled else [])

    @functools.cached_property
    def fingerprint(self) -> str:
        files = {ROOT / name for name in SETTINGS}
        pending = [ROOT / self.source]
        while pending:
            if (file := pending.pop()) not in files:
                files.add(file)
                pending += includes(file)
        words = (word for word in self.flags + self.prelude if word[0] != "/")
        digest = hashlib.sha256(" ".join(words).encode())
        for file in sorted(files):
            digest.update(file.read_bytes())
        return digest.hexdigest()

    def precompiled_name(self) -> str:
        """Equal for the units that can share a precompiled header."""
        words = [word for word in self.flags if word.startswith(("-D", "-U", "-O", "-f", "-m"))]
        return hashlib.sha256(" ".join(self.prelude + words).encode()).hexdigest()

    def precompile(self, folder: Path) -> None:
        header = ["-fpch-instantiate-templates", *self.prelude, "-xc++-header", os.devnull]
        output = ["-o", str(folder / self.precompiled_name())]
        # Generated headers have reserved names, which clang-tidy's own filter would hide.
        quiet = "-Wno-reserved-identifier"
        subprocess.run(["clang++-22", *self.flags, quiet, *header, *output], cwd=ROOT, check=True)

    def check(self, folder: Path, cache: Path) -> bool:
        command = ["clang-tidy", "--quiet", self.source, "--", *self.flags]
        if self.prelude:
            command += ["-include-pch", str(folder / self.precompiled_name())]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if done.returncode == 0:
            (cache / self.fingerprint).touch()
        else:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("prefixes", nargs="*", default=[""], help="of the files to check")
    parser.add_argument(
        "--no-precompiled",
        dest="precompiled",
        action="store_false",
        help="three times as slow, but finds an #include that a precompiled header makes up for",
    )
    options = parser.parse_args()

    options.cache.mkdir(parents=True, exist_ok=True)
    units = [
        Unit.of(entry["file"], entry["arguments"], options.precompiled)
        for entry in json.loads((ROOT / "compile_commands.json").read_text())
        if entry["file"].startswith(tuple(options.prefixes))
    ]
    changed = [unit for unit in units if not (options.cache / unit.fingerprint).exists()]
    headers = {unit.precompiled_name(): unit for unit in changed if unit.prelude}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda unit: unit.precompile(Path(folder)), headers.values()))
        results = list(pool.map(lambda unit: unit.check(Path(folder), options.cache), changed))
    failed = results.count(False)
    print(f"clang-tidy: {len(units) - failed} files are clean, {failed} are not")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
