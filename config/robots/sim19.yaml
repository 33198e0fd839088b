# The simulated robot with 19 action dimensions. docs/robot-file.md explains each key.
format_version: 2
name: sim19
rate_hz: 50
joint_states: /sim/joint_states
speed: 1
timeouts: {task_s: 90}
stops:
  hardware_stop: {topic: /sim/hardware_stop}

cameras:
  front: {topic: /sim/camera/front/image_raw}
  left_wrist: {topic: /sim/camera/left_wrist/image_raw}
  right_wrist: {topic: /sim/camera/right_wrist/image_raw}
  rear: {topic: /sim/camera/rear/image_raw}

parts:
  left_arm:
    type: joint_trajectory
    topic: /sim/left_arm_controller/joint_trajectory
    joints:
      - {name: left_shoulder_yaw, min: -1.2, max: 1.2, max_velocity: 2, max_acceleration: 12}
      - {name: left_shoulder_pitch, min: -2.4, max: 0.6, max_velocity: 2, max_acceleration: 12}
      - {name: left_elbow, min: 0.1, max: 2.7, max_velocity: 2, max_acceleration: 12}
      - {name: left_wrist_pitch, min: -1.8, max: 1.8, max_velocity: 2.5, max_acceleration: 15}
      - {name: left_wrist_yaw, min: -1.2, max: 1.2, max_velocity: 2.5, max_acceleration: 15}
      - {name: left_wrist_roll, min: -2.0, max: 2.0, max_velocity: 2.5, max_acceleration: 15}
      - {name: left_gripper, unit: m, min: 0.0, max: 0.08, max_velocity: 0.25, max_acceleration: 4, gripper: true}
  right_arm:
    type: joint_trajectory
    topic: /sim/right_arm_controller/joint_trajectory
    joints:
      - {name: right_shoulder_yaw, min: -1.2, max: 1.2, max_velocity: 2, max_acceleration: 12}
      - {name: right_shoulder_pitch, min: -2.4, max: 0.6, max_velocity: 2, max_acceleration: 12}
      - {name: right_elbow, min: 0.1, max: 2.7, max_velocity: 2, max_acceleration: 12}
      - {name: right_wrist_pitch, min: -1.8, max: 1.8, max_velocity: 2.5, max_acceleration: 15}
      - {name: right_wrist_yaw, min: -1.2, max: 1.2, max_velocity: 2.5, max_acceleration: 15}
      - {name: right_wrist_roll, min: -2.0, max: 2.0, max_velocity: 2.5, max_acceleration: 15}
      - {name: right_gripper, unit: m, min: 0.0, max: 0.08, max_velocity: 0.25, max_acceleration: 4, gripper: true}
  base:
    type: twist_stamped
    topic: /sim/cmd_vel
    odometry: /sim/odom
    x: {max_velocity: 0.4, max_acceleration: 1.5}
    y: {max_velocity: 0.4, max_acceleration: 1.5}
    yaw: {max_velocity: 0.8, max_acceleration: 3}
  lift:
    type: joint_trajectory
    topic: /sim/lift_controller/joint_trajectory
    joints:
      - {name: lift, unit: m, min: 0.0, max: 0.4, max_velocity: 0.2, max_acceleration: 1}
      - {name: lift_forward, unit: m, min: -0.05, max: 0.15, max_velocity: 0.2, max_acceleration: 1}

start_pose:
  left_shoulder_yaw: 0.0
  left_shoulder_pitch: -1.86
  left_elbow: 2.11
  left_wrist_pitch: -0.25
  left_wrist_yaw: 0.0
  left_wrist_roll: 0.0
  right_shoulder_yaw: 0.0
  right_shoulder_pitch: -1.86
  right_elbow: 2.11
  right_wrist_pitch: -0.25
  right_wrist_yaw: 0.0
  right_wrist_roll: 0.0
