# The paper's two stages, of 280k and 80k steps there. It gives no weights for its mixtures, so these are ours.
# Copy this file and list your data under `data`. A kind that has none is left out.
boxes_share: 0.5
augment: true
stages:
  - share: 280
    flow_weight: 0
    mixture: {mobile: 2, static: 2, lab: 2, subtasks: 2, web: 2}
  - share: 80
    flow_weight: 10
    fast: true
    mixture: {mobile: 4, static: 2, subtasks: 1.8, web: 1, verbal: 0.2}
