#!/usr/bin/env python3
"""Writes compile_commands.json, for editors and clang-tidy. Build first, for generated headers."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# GCC's own, which clang refuses.
DROPPED = (
    "-fpch-deps",
    "-fno-canonical-system-headers",
    "-fno-sanitize-coverage=",
    "-fno-schedule-insns",
    "-fno-tree-coalesce-vars",
    "-fvect-cost-model=",
    "-mtune-ctrl=",
    "-no-canonical-prefixes",
)


def bazel(*words: str) -> str:
    return subprocess.check_output(
        [ROOT / "bazelw", *words], cwd=ROOT, stderr=subprocess.DEVNULL, text=True
    )


def main() -> None:
    output_base = bazel("info", "output_base").strip()
    report = json.loads(bazel("aquery", "--output=jsonproto", 'mnemonic("CppCompile", //...)'))
    commands: dict[str, list[str]] = {}
    for action in report["actions"]:
        words = [
            f"{output_base}/{word}" if word.startswith("external/") else word
            for word in action["arguments"]
            if not word.startswith(DROPPED)
        ]
        source = words[words.index("-c") + 1]
        # Of a file that is compiled for each instruction set, the AVX2 copy stands for all.
        if not source.startswith(("bazel-out/", output_base)) and (
            source not in commands or "-DRUNNEL_ISA=avx2" in words
        ):
            commands[source] = words
    entries = [
        {"directory": str(ROOT), "file": file, "arguments": words}
        for file, words in sorted(commands.items())
    ]
    (ROOT / "compile_commands.json").write_text(json.dumps(entries, indent=1))


if __name__ == "__main__":
    main()
