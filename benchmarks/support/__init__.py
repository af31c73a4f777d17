"""What the benchmarks share. The helpers of the tests, in tests/support, are part of this package too."""

from pathlib import Path

__path__.append(str(Path(__file__).parents[2] / "tests/support"))
