# Fine-tunes a full-size checkpoint on one GPU, in passes of four examples.
lora_rank: 32
learning_rate: 1e-4
accumulation: 8
