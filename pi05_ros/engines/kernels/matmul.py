"""A matrix product that works on columns in pairs, so that RoPE or the gated GELU can follow in registers."""

import triton
import triton.language as tl

PARTIAL, ROTATE, GATE = tl.constexpr(0), tl.constexpr(1), tl.constexpr(2)


@triton.jit
def paired_matmul(
    x: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    x_scales: tl.tensor,
    weight_scales: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    rows: int,
    N: tl.constexpr,
    K: tl.constexpr,
    HALF: tl.constexpr,
    MODE: tl.constexpr,
    SPLIT_K: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    """`x` (rows, K) times the transpose of `weight` (N, K). Each column is paired with the one `HALF` further on.

    PARTIAL writes (splits, rows, N), each over `SPLIT_K` of the inputs: a few rows cannot fill a GPU otherwise.
    ROTATE writes (rows, N), with RoPE on all heads but the last, the values. GATE writes (rows, N / 2).
    The scales are None unless the inputs are FP8.
    """
    row = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    pair = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    inner = tl.program_id(2) * SPLIT_K + tl.arange(0, BLOCK_K)
    # Loads wrap around at the edges, which keeps masks out of the loop.
    wrapped = pair % (N // 2)
    column = wrapped // HALF * (2 * HALF) + wrapped % HALF
    x_tile = x + (row % rows)[:, None] * K + inner[None, :]
    weight_tile = weight + column[None, :] * K + inner[:, None]
    first = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    second = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for step in range(0, SPLIT_K, BLOCK_K):
        if K % BLOCK_K == 0:
            inputs = tl.load(x_tile + step)
            left = tl.load(weight_tile + step)
            right = tl.load(weight_tile + HALF * K + step)
        else:
            inside = inner + step < K
            inputs = tl.load(x_tile + step, inside[None, :], 0.0)
            left = tl.load(weight_tile + step, inside[:, None], 0.0)
            right = tl.load(weight_tile + HALF * K + step, inside[:, None], 0.0)
        first = tl.dot(inputs, left, first)
        second = tl.dot(inputs, right, second)
    if x_scales is not None:
        row_scale = tl.load(x_scales + row % rows)[:, None]
        first *= row_scale * tl.load(weight_scales + column)[None, :]
        second *= row_scale * tl.load(weight_scales + column + HALF)[None, :]

    wanted = (row < rows)[:, None] & (pair < N // 2)[None, :]
    if MODE == GATE:
        gelu = first * tl.sigmoid(1.5957691216057308 * (first + 0.044715 * first * first * first))
        tl.store(out + row[:, None] * HALF + pair[None, :], gelu * second, wanted)
    else:
        if MODE == ROTATE:
            angle = row[:, None] * (2 * HALF) + (pair % HALF)[None, :] + HALF  # the half whose sines are unsigned
            turned = wanted & (pair < N // 2 - HALF)[None, :]
            cos, sin = tl.load(cosines + angle, turned, 1.0), tl.load(sines + angle, turned, 0.0)
            first, second = first * cos - second * sin, second * cos + first * sin
        place = out + (tl.program_id(2) * rows + row)[:, None] * N + column[None, :]
        tl.store(place, first, wanted)
        tl.store(place + HALF, second, wanted)
