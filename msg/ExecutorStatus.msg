std_msgs/Header header
string robot
bool armed
bool stopping       # disarmed, but not yet at rest
bool estop_latched
string reason       # why it is disarmed
string epoch        # renewed at each arming and stop

# The chunk in play, if there is one.
bool playing
uint32 chunk_id                 # 0 is the move to the start pose
int32 step                      # the row that was last commanded, or -1
builtin_interfaces/Time origin  # when row 0 was due
float64 step_s                  # the time between rows, at the robot's speed
float64 skipped                 # rows that the chunk before it had executed meanwhile; -1 from rest
