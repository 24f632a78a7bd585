"""Turns LLVM's IR for a GPU into IR for this processor, which calls threads.cpp for the rest."""

import re
import sys
from pathlib import Path

CHANGES = {
    r"^target (triple|datalayout) = .*": "",
    r'"target-(cpu|features)"="[^"]*"': "",
    r"\b(ptx_kernel|nocallback) ": "",
    r"@llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.(\w)": r"@stand_in_\1_\2",
    r"@llvm\.nvvm\.barrier[\w.]*": "@stand_in_barrier",
    r"^define internal (?=void @_ZN5alula4cuda\d+run_)": "define ",
}

source, target = map(Path, sys.argv[1:])
code = source.read_text()
if re.search(r'^@.*\bc"', code, re.MULTILINE):
    sys.exit("a kernel holds a text, whose address would mean nothing to the host")
for pattern, replacement in CHANGES.items():
    code = re.sub(pattern, replacement, code, flags=re.MULTILINE)
target.write_text(code)
