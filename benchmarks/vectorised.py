"""Whether numba turns the hot kernels into vector instructions on this machine.

    python -m benchmarks.vectorised [MODEL]

Counts the arithmetic in each kernel's machine code, its callees included. A vectorised loop keeps
a scalar copy for its last few elements, so scalar counts are never zero. Exits with 1 if a kernel
that should be packed is not.
"""

import platform
import re
import sys
import tempfile
from pathlib import Path

import numba

MUST_BE_PACKED = {
    "_mix", "halve", "orientation_cells", "level_cells", "write_cues", "_roots",
    "_write_histogram", "unsigned_cells", "edge_field", "_dot",
}  # fmt: skip
_X86 = r"v?(add|sub|mul|div|sqrt|min|max|fn?m(add|sub)\d+)"
_ARM = r"f(add|sub|abd|mul|div|sqrt|min(nm)?|max(nm)?|ml[as]|n?madd|n?msub|nmul)"
# Packed integer products count too. Scalar ones cannot be told from address arithmetic.
PACKED_AND_SCALAR = {
    "x86_64": (rf"{_X86}p[sd]\s|v?p(madd|mul|dp)", rf"{_X86}s[sd]\s"),
    "aarch64": (rf"({_ARM}|[su]?(mul|mla)l?2?)\s+v\d", rf"{_ARM}\s+[sd]\d"),
}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        numba.config.CACHE_DIR = scratch  # a kernel loaded from the cache has no assembly
        import nirscene
        from benchmarks.common import print_table
        from nirscene.offline import synthetic
        from nirscene.pipeline import colour
        from nirscene.pipeline.dense import cells, patches
        from nirscene.pipeline.registration import blocks, edges

        if sys.argv[1:]:
            model = nirscene.load(sys.argv[1])
        else:
            model = nirscene.train(synthetic.write_dataset(Path(scratch, "scenes"), range(4)))
        model.classify(*synthetic.render_scene("street", 0))

    counts = {
        name: count_arithmetic(kernel)
        for module in (colour, cells, patches, blocks, edges)
        for name, kernel in vars(module).items()
        if getattr(kernel, "signatures", None)
    }
    print_table(["Kernel", "Packed", "Scalar"], [[name, *row] for name, row in counts.items()])
    if scalar := sorted(name for name in MUST_BE_PACKED if not counts[name][0]):
        sys.exit(f"Not vectorised: {', '.join(scalar)}")


def count_arithmetic(kernel):
    """Of the signature with the fewest packed instructions."""
    patterns = PACKED_AND_SCALAR[platform.machine()]
    return min(
        [len(re.findall(rf"^\s+(?:{pattern})", assembly, re.MULTILINE)) for pattern in patterns]
        for assembly in kernel.inspect_asm().values()
    )


if __name__ == "__main__":
    main()
