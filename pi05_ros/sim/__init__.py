"""MuJoCo kitchens, the simulated robots, the scripted expert and the rubric."""
