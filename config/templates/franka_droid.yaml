# A Franka with a Robotiq 2F-85 and DROID's cameras, for openpi's pi05_droid. A Panda's joints are panda_joint1 and so on.
# UNTRIED ON HARDWARE. Copy it, save the robot's URDF beside it as robot.urdf, and follow docs/your-robot.md.
format_version: 2
name: franka_droid
urdf: robot.urdf
joint_states: /joint_states
stops:
  hardware_stop: none  # the driver reports its robot mode, but not as a Bool

cameras:
  exterior: {topic: /exterior/zed_node/left/image_rect_color}
  wrist: {topic: /wrist/zed_node/left/image_rect_color}

parts:
  arm:
    type: joint_trajectory
    topic: /fr3_arm_controller/joint_trajectory
    max_velocity: 1.0
    max_acceleration: 5.0
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
  gripper:
    # For the gripper's own action controller, see ur5e.yaml.
    type: float64_multi_array
    topic: /gripper_position_controller/commands
    joint_states: /gripper/joint_states
    joints:
      - {name: gripper, ros_name: robotiq_85_left_knuckle_joint, gripper: true, open: 0, closed: 0.79, max_acceleration: 10}

model:
  cameras: {base_0_rgb: exterior, left_wrist_0_rgb: wrist}
  actions:
    - space: velocity
      unit: rad
      names:
        joint_1: fr3_joint1
        joint_2: fr3_joint2
        joint_3: fr3_joint3
        joint_4: fr3_joint4
        joint_5: fr3_joint5
        joint_6: fr3_joint6
        joint_7: fr3_joint7
    - {names: [gripper], space: position, open: 0, closed: 1}
