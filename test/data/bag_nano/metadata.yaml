rosbag2_bagfile_information:
  compression_format: zstd
  compression_mode: FILE
  custom_data: null
  duration:
    nanoseconds: 13213942332
  files:
  - duration:
      nanoseconds: 13213942332
    message_count: 2331
    path: recording_0.mcap.zstd
    starting_time:
      nanoseconds_since_epoch: 1799182139482998881
  message_count: 2331
  relative_file_paths:
  - recording_0.mcap.zstd
  ros_distro: ''
  starting_time:
    nanoseconds_since_epoch: 1799182139482998881
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 500
    topic_metadata:
      name: /sim/joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 166
    topic_metadata:
      name: /sim/camera/front/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 167
    topic_metadata:
      name: /sim/camera/left_wrist/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 167
    topic_metadata:
      name: /sim/camera/right_wrist/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 167
    topic_metadata:
      name: /sim/camera/rear/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 166
    topic_metadata:
      name: /sim/odom
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 229
    topic_metadata:
      name: /pi05/recorded/sim/left_arm_controller/joint_trajectory
      offered_qos_profiles: ''
      serialization_format: cdr
      type: trajectory_msgs/msg/JointTrajectory
      type_description_hash: RIHS01_179b33eba59d676f6d967ac71fe35e7ca2f64b2f3928f4a018cec115e213796e
  - message_count: 229
    topic_metadata:
      name: /pi05/recorded/sim/right_arm_controller/joint_trajectory
      offered_qos_profiles: ''
      serialization_format: cdr
      type: trajectory_msgs/msg/JointTrajectory
      type_description_hash: RIHS01_179b33eba59d676f6d967ac71fe35e7ca2f64b2f3928f4a018cec115e213796e
  - message_count: 217
    topic_metadata:
      name: /pi05/recorded/sim/cmd_vel
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/TwistStamped
      type_description_hash: RIHS01_5f0fcd4f81d5d06ad9b4c4c63e3ea51b82d6ae4d0558f1d475229b1121db6f64
  - message_count: 229
    topic_metadata:
      name: /pi05/recorded/sim/lift_controller/joint_trajectory
      offered_qos_profiles: ''
      serialization_format: cdr
      type: trajectory_msgs/msg/JointTrajectory
      type_description_hash: RIHS01_179b33eba59d676f6d967ac71fe35e7ca2f64b2f3928f4a018cec115e213796e
  - message_count: 1
    topic_metadata:
      name: /pi05/recorded/sim/hardware_stop
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Bool
      type_description_hash: RIHS01_feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9
  - message_count: 1
    topic_metadata:
      name: /pi05/recorded/session
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 0
    topic_metadata:
      name: /pi05/recorded/mark
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 6
    topic_metadata:
      name: /pi05/recorded/subtask
      offered_qos_profiles: ''
      serialization_format: cdr
      type: pi05_ros/msg/Subtask
      type_description_hash: RIHS01_22b56149998889805d13a3f47ae01d274bb112fcf362ea072645e688cc842f3d
  - message_count: 3
    topic_metadata:
      name: /pi05/recorded/subtask_pass
      offered_qos_profiles: ''
      serialization_format: cdr
      type: pi05_ros/msg/SubtaskPass
      type_description_hash: RIHS01_29c97c0f64bceb74c1276609e46f94a4f8a3a3a2616b3ae01495c395f9c36d47
  - message_count: 21
    topic_metadata:
      name: /pi05/recorded/action_chunk
      offered_qos_profiles: ''
      serialization_format: cdr
      type: pi05_ros/msg/ActionChunk
      type_description_hash: RIHS01_d0479230a75d5a7c3745f18d5ac347e87b7f79fc02eb5bed0884efcfdaac39b8
  - message_count: 62
    topic_metadata:
      name: /pi05/recorded/status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: pi05_ros/msg/ExecutorStatus
      type_description_hash: RIHS01_e7da3e21e8eba6f095f2ca8ae090bcc854fa15a85606b6f1fd62dce1285aec63
  version: 8
