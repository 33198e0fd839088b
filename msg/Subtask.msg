# What the low level is now told to do.
std_msgs/Header header
string text    # empty while there is nothing to do
string source  # model, override, prompt, time_limit or none
string task    # the prompt that this serves
bool ended     # the task is over: the model said "done" or "i cannot do that", or its time ran out
