# openpi's pi05_libero. It moves an end effector, so it can be served but cannot drive a robot file.
horizon: 10
asset: physical-intelligence/libero
cameras:
  base_0_rgb: observation/image
  left_wrist_0_rgb: observation/wrist_image
state:
  observation/state: [x, y, z, turn_x, turn_y, turn_z, first_finger, second_finger]
state_in_prompt: false
actions:
  - {names: [delta_x, delta_y, delta_z, delta_turn_x, delta_turn_y, delta_turn_z], space: end_effector}
  - {names: [gripper], space: position}
