"""Layers with their own backward passes. A batch has one row for each example."""

import torch


def affine(x, w, b):
    """Return x w + b."""
    ### BEGIN SOLUTION
    return x @ w + b
    ### END SOLUTION


def relu(x):
    """Return x with every negative entry set to 0."""
    ### BEGIN SOLUTION
    return torch.clamp(x, min=0)
    ### END SOLUTION


def dense(x, w, b):
    """Return the affine layer, followed by ReLU."""
    ### BEGIN SOLUTION
    return relu(affine(x, w, b))
    ### END SOLUTION


def affine_backward(slope, x, w):
    """`slope` is the loss's gradient by the layer's output. Return its gradients by x, w and b, without autograd."""
    ### BEGIN SOLUTION
    return slope @ w.T, x.T @ slope, slope.sum(dim=0)
    ### END SOLUTION
