std_msgs/Header header
string robot
bool armed
bool braking        # disarmed, but not yet at rest
bool estop_latched
string reason       # why it is disarmed
string epoch        # renewed at each arming and stop

# The chunk in play, by its stamp, and its row that was last commanded. The row is -1 if there is none.
builtin_interfaces/Time chunk_stamp
int32 step
