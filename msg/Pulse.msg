# Sent by the executor just ahead of each tick's commands, for the guard.
builtin_interfaces/Time stamp
bool base_moving
