"""Kernels that give each token's row to one program."""

import triton
import triton.language as tl


@triton.jit
def merge_and_norm(
    x: tl.tensor,
    partials: tl.tensor,
    gate: tl.tensor,
    gain: tl.tensor,
    shift: tl.tensor,
    out: tl.tensor,
    normed: tl.tensor,
    rows: int,
    EPSILON: tl.constexpr,
    WIDTH: tl.constexpr,
    TABLE_STRIDE: tl.constexpr,
    SPLITS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Sums a split product, adds it to the residual and applies the next norm. `gate` and `shift` may be None."""
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    inside, place, table = column < WIDTH, row * WIDTH + column, row * TABLE_STRIDE + column
    branch = tl.zeros((BLOCK,), tl.float32)
    for split in tl.static_range(SPLITS):
        branch += tl.load(partials + split * rows * WIDTH + place, inside, 0.0)
    if gate is not None:
        branch *= tl.load(gate + table, inside, 0.0)
    total = tl.load(x + place, inside, 0.0) + branch
    tl.store(out + place, total, inside)
    result = total * tl.rsqrt(tl.sum(total * total) / WIDTH + EPSILON) * tl.load(gain + table, inside)
    if shift is not None:
        result += tl.load(shift + table, inside)
    tl.store(normed + place, result, inside)


@triton.jit
def quantise_fp8(x: tl.tensor, out: tl.tensor, scales: tl.tensor, WIDTH: tl.constexpr, BLOCK: tl.constexpr) -> None:
    """As `quantised.quantise_rows`."""
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * WIDTH + column, column < WIDTH, 0.0).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values)), 1e-12) / 448.0
    tl.store(out + row * WIDTH + column, (values / scale).to(out.dtype.element_ty), column < WIDTH)
    tl.store(scales + row, scale)
