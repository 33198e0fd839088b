"""Dimensions of the simulated robot, and its arms' closed-form kinematics. Metres and radians."""

import math

SIDES = ("left", "right")
ARM_JOINTS = ("shoulder_yaw", "shoulder_pitch", "elbow", "wrist_pitch", "wrist_yaw", "wrist_roll")

SHOULDER_X = 0.08
SHOULDER_Y = {"left": 0.2, "right": -0.2}
SHOULDER_Z = 0.8  # above the floor, with the lift down
LINK = 0.38  # upper arm and forearm alike
HAND = 0.2  # from the wrist to the point between the fingertips
PRONG_X = 0.02  # each finger is two prongs, which centre a round dish
PRONG_RADIUS = 0.006
OPEN = 0.08  # each finger's travel

Point = tuple[float, float, float]


def rest_point(side: str) -> Point:
    """Where an idle hand waits, clear of the front camera's view of the counter."""
    return (0.34, SHOULDER_Y[side], 0.07)


def working_lift(surface: float) -> float:
    """The lift that puts the shoulders 15 cm above a surface, or as near as they go."""
    return max(surface + 0.15 - SHOULDER_Z, 0.0)


def hand_point(side: str, yaw: float, pitch: float, elbow: float) -> Point:
    """The grasp point of a downward hand, in the torso's frame, whose origin is at shoulder height."""
    reach = LINK * (math.cos(pitch) + math.cos(pitch + elbow))
    height = -LINK * (math.sin(pitch) + math.sin(pitch + elbow))
    return (SHOULDER_X + reach * math.cos(yaw), SHOULDER_Y[side] + reach * math.sin(yaw), height - HAND)


def arm_angles(side: str, point: Point) -> list[float]:
    """The inverse of `hand_point`: six angles that hold the hand downward and square to the torso."""
    x, y, z = point[0] - SHOULDER_X, point[1] - SHOULDER_Y[side], point[2] + HAND
    yaw, reach = math.atan2(y, x), math.hypot(x, y)
    half_elbow = math.acos(min(math.hypot(reach, z) / (2 * LINK), 0.99))
    pitch = -math.atan2(z, reach) - half_elbow
    return [yaw, pitch, 2 * half_elbow, -pitch - 2 * half_elbow, 0.0, -yaw]


def grip_width(radius: float) -> float:
    """The gripper position at which its prongs touch a dish of this radius."""
    return math.sqrt((radius + PRONG_RADIUS) ** 2 - PRONG_X**2) - PRONG_RADIUS
