# For a nano that can already see and write. Only a chunk's first free steps are executed, so they count for more.
near_weight: 4
text_weight: 0.25
heat_map_weight: 0.03
goal_weight: 0.6
