# openpi's pi05_droid. docs/checkpoints.md explains each key.
horizon: 15
rate_hz: 15
asset: droid
cameras:
  base_0_rgb: observation/exterior_image_1_left
  left_wrist_0_rgb: observation/wrist_image_left
state:
  observation/joint_position: &arm [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7]
  observation/gripper_position: [gripper]
actions:
  - {names: *arm, space: velocity, unit: rad}
  - {names: [gripper], space: position}
