"""Triton kernels for the operations of `model.ops`, at batch size one."""
