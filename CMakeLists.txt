# The only build description: colcon runs it, and so does pip, through setup.py.
cmake_minimum_required(VERSION 3.20)
project(pi05_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(std_msgs REQUIRED)
include(cmake/prune_includes.cmake)

rosidl_generate_interfaces(pi05_ros
  action/RunTask.action
  msg/ActionChunk.msg
  msg/ExecutorStatus.msg
  msg/PolicyStatus.msg
  msg/Pulse.msg
  msg/Subtask.msg
  msg/SubtaskPass.msg
  srv/Mark.srv
  srv/Say.srv
  DEPENDENCIES builtin_interfaces std_msgs
)

# rosidl has claimed the Python package's name, so ament_python_install_package cannot be used.
# The exclusions are what an editable pip install generates in the source folder.
install(DIRECTORY pi05_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/pi05_ros
  PATTERN __pycache__ EXCLUDE
  PATTERN action EXCLUDE
  PATTERN msg EXCLUDE
  PATTERN srv EXCLUDE
  PATTERN "*.so" EXCLUDE
)
install(PROGRAMS scripts/pi05 DESTINATION lib/pi05_ros)
install(DIRECTORY config launch models DESTINATION share/pi05_ros PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
