# The policy process's heartbeat. The executor stops the robot if it falls silent.
std_msgs/Header header
string robot
string problem       # what keeps it from planning, such as a stale camera; empty if nothing
bool active          # it has a task or an override
uint32 stop_requests # how many times it has been told "stop", "halt" or "pause"
float64 inference_s  # p99 of its latest action passes
float64 chunk_s      # the length of its chunks at full speed
