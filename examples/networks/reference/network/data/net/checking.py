"""Given: gradients by finite differences."""

import torch


def numerical_gradient(loss, at, step=1e-6):
    """How `loss()` changes with each entry of the tensor `at`."""
    gradient = torch.zeros_like(at)
    for index in range(at.numel()):
        value = at.view(-1)[index].item()
        at.view(-1)[index] = value + step
        above = loss()
        at.view(-1)[index] = value - step
        below = loss()
        at.view(-1)[index] = value
        gradient.view(-1)[index] = (above - below) / (2 * step)
    return gradient
