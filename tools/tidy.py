"""Runs clang-tidy on each file of compile_commands.json that has changed: tidy.py CACHE [FILE ...]

A file that passed is remembered in the folder CACHE, by its flags, the checks, and the content of
every project file that it includes.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = [".clang-tidy", "tools/lint_packages.txt", "third_party/packages.txt"]

# The system's standard library, which the build uses, and none of GCC's warning flags.
EXTRA_FLAGS = ["--target=x86_64-linux-gnu", "--sysroot=/", "--gcc-toolchain=/usr", "-w"]


@functools.cache
def includes(file: Path) -> list[Path]:
    names = re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE)
    places = (
        base / name.replace(".pb.h", ".proto")
        for name in names
        for base in (ROOT, ROOT / "include")
    )
    return [place for place in places if place.is_file()]


def fingerprint(source: str, arguments: list[str]) -> str:
    files = {ROOT / name for name in SETTINGS}
    pending = [ROOT / source]
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            pending += includes(file)
    digest = hashlib.sha256(" ".join(word for word in arguments if word[0] != "/").encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def check(cache: Path, source: str, arguments: list[str]) -> bool:
    stamp = cache / fingerprint(source, arguments)
    if stamp.exists():
        return True
    command = [
        "clang-tidy",
        "--quiet",
        "-p",
        str(ROOT),
        *(f"--extra-arg={flag}" for flag in EXTRA_FLAGS),
        source,
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    cache, only = Path(sys.argv[1]), tuple(sys.argv[2:] or [""])
    cache.mkdir(parents=True, exist_ok=True)
    entries = json.loads((ROOT / "compile_commands.json").read_text())
    entries = [entry for entry in entries if entry["file"].startswith(only)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(
            pool.map(lambda entry: check(cache, entry["file"], entry["arguments"]), entries)
        )
    print(f"clang-tidy: {results.count(True)} files are clean, {results.count(False)} are not")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
