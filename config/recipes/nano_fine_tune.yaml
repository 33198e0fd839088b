# Adapts a trained nano to another robot, or to a few more examples.
batch_size: 64
learning_rate: 1e-3
near_weight: 4
text_weight: 0.25
heat_map_weight: 0
goal_weight: 0
