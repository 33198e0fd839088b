# The full arm of `pi05 experiments`: the paper's two stages, at a size for a laptop.
batch_size: 32
near_weight: 4
learning_rate: 4e-4
warm_up_steps: 10
text_weight: 0.25
fast_vocabulary: 512
# A fresh expert, like the two aids' fresh heads, would need more steps than there are.
fresh_expert: false
heat_map_weight: 0
goal_weight: 0
stages:
  - {share: 1, flow_weight: 0, mixture: {mobile: 4, static: 1, lab: 1, subtasks: 1, web: 1}}
  - {share: 4, mixture: {mobile: 21, static: 2, subtasks: 5, web: 2, verbal: 2}}
