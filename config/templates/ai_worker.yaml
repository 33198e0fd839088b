# A ROBOTIS AI Worker FFW-SG2, for a checkpoint that was fine-tuned on it. Stop the leader first: these are its topics.
# UNTRIED ON HARDWARE. Copy it, save the robot's URDF beside it as robot.urdf, and follow docs/your-robot.md.
format_version: 2
name: ai_worker
urdf: robot.urdf
joint_states: /joint_states
stops:
  hardware_stop: none  # name a Bool topic here if yours has one

cameras:
  head: {topic: /zed/zed_node/left/image_rect_color/compressed, compressed: true}
  left_wrist: {topic: /camera_left/camera_left/color/image_rect_raw/compressed, compressed: true, rotate_deg: 270}
  right_wrist: {topic: /camera_right/camera_right/color/image_rect_raw/compressed, compressed: true, rotate_deg: 270}

parts:
  left_arm:
    type: joint_trajectory
    topic: /leader/joint_trajectory_command_broadcaster_left/joint_trajectory
    max_velocity: 1.0
    max_acceleration: 5.0
    joints: &left_arm [arm_l_joint1, arm_l_joint2, arm_l_joint3, arm_l_joint4, arm_l_joint5, arm_l_joint6, arm_l_joint7]
  left_gripper:
    type: joint_trajectory
    topic: /leader/joint_trajectory_command_broadcaster_left/joint_trajectory
    joints:
      - {name: gripper_l_joint1, gripper: true, max_acceleration: 20}
  right_arm:
    type: joint_trajectory
    topic: /leader/joint_trajectory_command_broadcaster_right/joint_trajectory
    max_velocity: 1.0
    max_acceleration: 5.0
    joints: &right_arm [arm_r_joint1, arm_r_joint2, arm_r_joint3, arm_r_joint4, arm_r_joint5, arm_r_joint6, arm_r_joint7]
  right_gripper:
    type: joint_trajectory
    topic: /leader/joint_trajectory_command_broadcaster_right/joint_trajectory
    joints:
      - {name: gripper_r_joint1, gripper: true, max_acceleration: 20}
  head:
    type: joint_trajectory
    topic: /leader/joystick_controller_left/joint_trajectory
    max_velocity: 0.5
    max_acceleration: 2.0
    joints: &head [head_joint1, head_joint2]
  lift:
    type: joint_trajectory
    topic: /leader/joystick_controller_right/joint_trajectory
    max_velocity: 0.05
    max_acceleration: 0.3
    joints: [lift_joint]
  base:
    type: twist
    topic: /cmd_vel
    odometry: /odom
    x: {max_velocity: 0.2, max_acceleration: 0.5}
    y: {max_velocity: 0.2, max_acceleration: 0.5}
    yaw: {max_velocity: 0.4, max_acceleration: 1.0}

# The names, units and rate are your dataset's. `pi05 doctor` lists the checkpoint's names where they differ.
model:
  rate_hz: 30
  state_follows_actions: true
  cameras: {cam_head: head, cam_wrist_left: left_wrist, cam_wrist_right: right_wrist}
  actions:
    - {names: *left_arm, space: position, unit: rad}
    - {names: *right_arm, space: position, unit: rad}
    - {names: [gripper_l_joint1, gripper_r_joint1], space: position, unit: rad}
    - {names: *head, space: position, unit: rad}
    - {names: [lift_joint], space: position, unit: m}
    - {names: {linear_x: base_x, linear_y: base_y}, space: velocity, unit: m}
    - {names: {angular_z: base_yaw}, space: velocity, unit: rad}
