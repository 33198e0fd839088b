# A Universal Robots UR5e with a Robotiq 2F-85, for openpi's pi05_base under the preset pi05_base_ur5e.
# UNTRIED ON HARDWARE. Copy it, save the robot's URDF beside it as robot.urdf, and follow docs/your-robot.md.
format_version: 2
name: ur5e
urdf: robot.urdf
joint_states: /joint_states
stops:
  hardware_stop: none  # the driver reports its safety mode, but not as a Bool

cameras:
  exterior: {topic: /exterior_camera/color/image_raw}
  wrist: {topic: /wrist_camera/color/image_raw}

parts:
  arm:
    # For forward_position_controller: type float64_multi_array, on /forward_position_controller/commands.
    type: joint_trajectory
    topic: /scaled_joint_trajectory_controller/joint_trajectory
    max_velocity: 1.0
    max_acceleration: 3.0
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
  gripper:
    type: gripper_command  # parallel_gripper_command from Kilted on
    topic: /robotiq_gripper_controller/gripper_cmd
    max_effort: 40
    joints:
      - {name: gripper, ros_name: robotiq_85_left_knuckle_joint, gripper: true, open: 0, closed: 0.79, max_acceleration: 10}

model:
  cameras: {base_0_rgb: exterior, left_wrist_0_rgb: wrist}
  actions:
    - space: position
      unit: rad
      names:
        joint_1: shoulder_pan_joint
        joint_2: shoulder_lift_joint
        joint_3: elbow_joint
        joint_4: wrist_1_joint
        joint_5: wrist_2_joint
        joint_6: wrist_3_joint
    - {names: [gripper], space: position, open: 0, closed: 1}
