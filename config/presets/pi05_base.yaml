# openpi's pi05_base, for two six-joint arms. For another robot of its pretraining, copy this and change the asset.
horizon: 50
rate_hz: 50
asset: trossen
cameras:
  base_0_rgb: images.base_0_rgb
  left_wrist_0_rgb: images.left_wrist_0_rgb
  right_wrist_0_rgb: images.right_wrist_0_rgb
state:
  state: [left_1, left_2, left_3, left_4, left_5, left_6, left_gripper,
          right_1, right_2, right_3, right_4, right_5, right_6, right_gripper]
actions:
  - {names: [left_1, left_2, left_3, left_4, left_5, left_6], space: relative, unit: rad}
  - {names: [left_gripper], space: position}
  - {names: [right_1, right_2, right_3, right_4, right_5, right_6], space: relative, unit: rad}
  - {names: [right_gripper], space: position}
