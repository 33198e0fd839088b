# One answer of the high level, with what it takes to compute it again.
std_msgs/Header header
string task
string text
string[] input_names  # the cameras, and "state"
builtin_interfaces/Time[] input_stamps
