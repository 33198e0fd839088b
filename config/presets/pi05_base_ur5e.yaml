# openpi's pi05_base, for one UR5e.
horizon: 50
rate_hz: 20
asset: ur5e
cameras:
  base_0_rgb: images.base_0_rgb
  left_wrist_0_rgb: images.left_wrist_0_rgb
state:
  state: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, gripper]
actions:
  - {names: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6], space: relative, unit: rad}
  - {names: [gripper], space: position}
