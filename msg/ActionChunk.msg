# Planned motion. The stamp is when the observation was measured, and the time of the first row.
std_msgs/Header header
uint32 id          # by which ExecutorStatus reports it; never 0
string epoch       # from ExecutorStatus; a chunk with any other is dropped
string[] names     # the dimensions, in the robot file's order
float64 step_s     # the time between rows
float32[] targets  # row after row, in robot units: positions for joints, velocities for the base

# What it takes to compute this chunk again.
string subtask
uint32 noise_seed
string[] input_names  # the cameras, and "state"
builtin_interfaces/Time[] input_stamps
float32[] prefix  # the remainder of the chunk that it continues, laid out like targets
uint32 delay      # how many of those rows were expected to be executed before it arrived
