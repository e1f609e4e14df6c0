"""mypy reads this against the installed package. It reports an `ignore` that is not needed."""

import numpy as np
import runnel

session = runnel.Session(runnel.DIGITS / "model", threads=1, precision="int8")
x = np.zeros((1, 64), np.float32)
rank: int = session.run({"pixels": x})["scores"].ndim
(scores,) = session.prepare()(x, profile=runnel.Profile())
shape: tuple[int | None, ...] | None = session.signature.inputs["pixels"].shape

runnel.Session("model", precision="int4")  # type: ignore[arg-type]
wrong: str = session.run({"pixels": x})["scores"]  # type: ignore[assignment]
