# openpi's pi05_aloha with adapt_to_pi off: joints and grippers are in the model's own convention.
horizon: 50
rate_hz: 50
asset: trossen
cameras:
  base_0_rgb: images.cam_high
  left_wrist_0_rgb: images.cam_left_wrist
  right_wrist_0_rgb: images.cam_right_wrist
channels_first: true
state:
  state: [left_1, left_2, left_3, left_4, left_5, left_6, left_gripper,
          right_1, right_2, right_3, right_4, right_5, right_6, right_gripper]
actions:
  - {names: [left_1, left_2, left_3, left_4, left_5, left_6], space: relative, unit: rad}
  - {names: [left_gripper], space: position}
  - {names: [right_1, right_2, right_3, right_4, right_5, right_6], space: relative, unit: rad}
  - {names: [right_gripper], space: position}
