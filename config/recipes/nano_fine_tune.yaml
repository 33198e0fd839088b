# Adapts a trained nano to another robot, or to a few more examples.
batch_size: 64
learning_rate: 1e-3
near_weight: 4
