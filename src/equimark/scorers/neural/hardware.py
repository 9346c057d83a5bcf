"""The device, the precision and the processes that train, through accelerate."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor

from equimark.core.arrays import Ints
from equimark.scorers.neural.settings import NeuralSettings


def has_bf16(device: torch.device) -> bool:
    """Only where the hardware computes in bfloat16: emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())


class Hardware:
    def __init__(self, settings: NeuralSettings) -> None:
        # A stage leaves some heads unused. Precision is ours to set: accelerate fixes it once for the whole process.
        unused_heads = DistributedDataParallelKwargs(find_unused_parameters=True)
        no_gpu = not torch.accelerator.is_available()  # only when told so does accelerate join processes on the CPU
        self.accelerator = Accelerator(cpu=no_gpu, mixed_precision="no", kwargs_handlers=[unused_heads])
        self.device = torch.device("cpu") if settings.device == "cpu" else self.accelerator.device
        self.mixed = settings.precision == "auto" and has_bf16(self.device)

    def __str__(self) -> str:
        processes = self.accelerator.num_processes
        return self.device.type + (" in bfloat16" if self.mixed else "") + (f" × {processes}" if processes > 1 else "")

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, dtype=torch.bfloat16, enabled=self.mixed)

    def wrap(self, network: torch.nn.Module) -> Any:
        """The network, with its gradients averaged over the processes."""
        return self.accelerator.prepare_model(network) if self.accelerator.num_processes > 1 else network

    def share(self, rows: Ints) -> Ints:
        """This process's part of some rows. The parts are equally long, so the last may repeat rows."""
        size = math.ceil(len(rows) / self.accelerator.num_processes)
        start = self.accelerator.process_index * size
        return np.take(rows, np.arange(start, start + size), mode="wrap")

    def together(self, compute: Callable[[Ints], Tensor], rows: Ints) -> Tensor:
        """`compute(rows)`, with each process doing its share and all getting the whole.

        SIM and MR compare the essays of a batch, so they must see all of it. Only this process's rows carry
        gradients, which is why `backward` multiplies by the number of processes before they are averaged.
        """
        own = compute(self.share(rows))
        if self.accelerator.num_processes == 1:
            return own
        parts = list(self.accelerator.gather(own.detach().contiguous()).split(len(own)))
        parts[self.accelerator.process_index] = own
        return torch.cat(parts)[: len(rows)]

    def backward(self, loss: Tensor) -> None:
        self.accelerator.backward(loss * self.accelerator.num_processes)
