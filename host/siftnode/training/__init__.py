"""From labelled recordings to a model, with an honest estimate of its accuracy."""

from siftnode.training.session import Training, train

__all__ = ["Training", "train"]
