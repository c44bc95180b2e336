"""The names of the robust kernels, for those who should not wait for GTSAM to load."""

from typing import Literal, TypeAlias, get_args

Kernel: TypeAlias = Literal["gnc", "huber", "cauchy", "geman_mcclure", "dcs"]
KERNELS: tuple[Kernel, ...] = get_args(Kernel)
