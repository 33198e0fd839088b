"""Attention with one key-value head. The query heads are more rows, and the keys are split among programs."""

import triton
import triton.language as tl

_MASKED = tl.constexpr(-1e30)  # finite, so that a split of nothing but padding gives no NaN


@triton.jit
def attend_split(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    past_k: tl.tensor,
    past_v: tl.tensor,
    visible: tl.tensor,
    out: tl.tensor,
    log_weights: tl.tensor,
    rows: int,
    past: int,
    keys: int,
    split_keys: int,
    SCALE: tl.constexpr,
    HEADS: tl.constexpr,
    SIZE: tl.constexpr,
    STRIDE: tl.constexpr,
    PER_TOKEN: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_SIZE: tl.constexpr,
) -> None:
    """Writes each split's own result (splits, rows, SIZE), and the base-2 logarithm of its share of the softmax.

    `q`, `k` and `v` are views of one packed product, whose tokens are `STRIDE` apart. The first `past` of the
    `keys` come from the cache, which is never copied. `SCALE` is for base-2 exponentials.
    """
    row, split = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M), tl.program_id(1)
    feature = tl.arange(0, BLOCK_SIZE)[None, :]
    token, wanted = row // HEADS, (row < rows)[:, None] & (feature < SIZE)
    queries = tl.load(q + (token * STRIDE + row % HEADS * SIZE)[:, None] + feature, wanted, 0.0)
    highest = tl.full((BLOCK_M,), _MASKED, tl.float32)
    total = tl.zeros((BLOCK_M,), tl.float32)
    mixed = tl.zeros((BLOCK_M, BLOCK_SIZE), tl.float32)
    # Triton forgets the alignment of a choice between pointers, and would then load one value at a time.
    ALIGNED: tl.constexpr = 16 if SIZE % 8 == 0 else 2
    for first in range(0, split_keys, BLOCK_N):
        key = split * split_keys + first + tl.arange(0, BLOCK_N)
        exists = (key < keys)[:, None] & (feature < SIZE)
        key_rows = tl.multiple_of(tl.where(key < past, past_k + key * SIZE, k + (key - past) * STRIDE), ALIGNED)
        value_rows = tl.multiple_of(tl.where(key < past, past_v + key * SIZE, v + (key - past) * STRIDE), ALIGNED)
        logits = tl.dot(queries, tl.trans(tl.load(key_rows[:, None] + feature, exists, 0.0))) * SCALE
        if PER_TOKEN:
            seen = tl.load(visible + token[:, None] * keys + key[None, :], (row < rows)[:, None] & (key < keys), 0)
        else:
            seen = tl.load(visible + key, key < keys, 0)[None, :]
        logits = tl.where(seen != 0, logits, _MASKED)
        higher = tl.maximum(highest, tl.max(logits, 1))
        weights, decay = tl.exp2(logits - higher[:, None]), tl.exp2(highest - higher)
        values = tl.load(value_rows[:, None] + feature, exists, 0.0)
        mixed = tl.dot(weights.to(values.dtype), values, mixed * decay[:, None])
        highest, total = higher, total * decay + tl.sum(weights, 1)
    tl.store(out + (split * rows + row)[:, None] * SIZE + feature, mixed / total[:, None], wanted)
    tl.store(log_weights + split * rows + row, highest + tl.log2(total), row < rows)


@triton.jit
def join_splits(
    partials: tl.tensor,
    log_weights: tl.tensor,
    out: tl.tensor,
    rows: int,
    splits: int,
    SIZE: tl.constexpr,
    BLOCK_SPLITS: tl.constexpr,
    BLOCK_SIZE: tl.constexpr,
) -> None:
    row, split, feature = tl.program_id(0), tl.arange(0, BLOCK_SPLITS), tl.arange(0, BLOCK_SIZE)
    logs = tl.load(log_weights + split * rows + row, split < splits, _MASKED)
    weights = tl.exp2(logs - tl.max(logs))
    exists = (split < splits)[:, None] & (feature < SIZE)[None, :]
    results = tl.load(partials + (split * rows + row)[:, None] * SIZE + feature[None, :], exists, 0.0)
    tl.store(out + row * SIZE + feature, tl.sum(results * weights[:, None], 0) / tl.sum(weights), feature < SIZE)
