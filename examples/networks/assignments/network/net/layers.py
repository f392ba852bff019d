"""Layers with their own backward passes. A batch has one row for each example."""

import torch


def affine(x, w, b):
    """Return x w + b."""
    # YOUR CODE HERE
    raise NotImplementedError


def relu(x):
    """Return x with every negative entry set to 0."""
    # YOUR CODE HERE
    raise NotImplementedError


def dense(x, w, b):
    """Return the affine layer, followed by ReLU."""
    # YOUR CODE HERE
    raise NotImplementedError


def affine_backward(slope, x, w):
    """`slope` is the loss's gradient by the layer's output. Return its gradients by x, w and b, without autograd."""
    # YOUR CODE HERE
    raise NotImplementedError
