# A PAL TIAGo with two arms, for a checkpoint that was fine-tuned on it. The head stays where it is.
# UNTRIED ON HARDWARE. Copy it, save the robot's URDF beside it as robot.urdf, and follow docs/your-robot.md.
format_version: 2
name: tiago_dual
urdf: robot.urdf
joint_states: /joint_states
stops:
  hardware_stop: {topic: /power/is_emergency}
  joystick: {topic: /joy_priority}

cameras:
  head: {topic: /head_front_camera/rgb/image_raw}
  left_wrist: {topic: /left_wrist_camera/color/image_raw, optional: true}
  right_wrist: {topic: /right_wrist_camera/color/image_raw, optional: true}

parts:
  left_arm:
    type: joint_trajectory
    topic: /arm_left_controller/joint_trajectory
    max_velocity: 1.0
    max_acceleration: 3.0
    joints: &left_arm
      [arm_left_1_joint, arm_left_2_joint, arm_left_3_joint, arm_left_4_joint,
       arm_left_5_joint, arm_left_6_joint, arm_left_7_joint]
  left_gripper:
    type: joint_trajectory
    topic: /gripper_left_controller/joint_trajectory
    joints:  # it depends on the end effector that is fitted
      - {name: gripper_left_finger_joint, gripper: true, max_acceleration: 1}
  right_arm:
    type: joint_trajectory
    topic: /arm_right_controller/joint_trajectory
    max_velocity: 1.0
    max_acceleration: 3.0
    joints: &right_arm
      [arm_right_1_joint, arm_right_2_joint, arm_right_3_joint, arm_right_4_joint,
       arm_right_5_joint, arm_right_6_joint, arm_right_7_joint]
  right_gripper:
    type: joint_trajectory
    topic: /gripper_right_controller/joint_trajectory
    joints:  # it depends on the end effector that is fitted
      - {name: gripper_right_finger_joint, gripper: true, max_acceleration: 1}
  torso:
    type: joint_trajectory
    topic: /torso_controller/joint_trajectory
    max_velocity: 0.03
    max_acceleration: 0.2
    joints: [torso_lift_joint]
  base:
    # Give twist_mux an input of this name, below the joystick's priority.
    type: twist
    topic: /pi05_vel
    odometry: /mobile_base_controller/odom
    frame: base_footprint
    x: {max_velocity: 0.2, max_acceleration: 0.5}
    yaw: {max_velocity: 0.4, max_acceleration: 1.0}

# The names, units and rate are your dataset's. `pi05 doctor` lists the checkpoint's names where they differ.
model:
  rate_hz: 30
  state_follows_actions: true
  actions:
    - {names: *left_arm, space: position, unit: rad}
    - {names: *right_arm, space: position, unit: rad}
    - {names: [gripper_left_finger_joint, gripper_right_finger_joint, torso_lift_joint], space: position, unit: m}
    - {names: [base_x], space: velocity, unit: m}
    - {names: [base_yaw], space: velocity, unit: rad}
