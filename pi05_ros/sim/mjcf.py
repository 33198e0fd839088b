"""Writes a home and a robot as MuJoCo XML, from primitives that render quickly on a CPU."""

from collections.abc import Iterable

from pi05_ros.robot.description import Robot
from pi05_ros.sim import kinematics as k
from pi05_ros.sim.home import Home, box
from pi05_ros.sim.things import ITEMS, KINDS

TIMESTEP_S = 0.005
BASE_JOINTS = ("base_x", "base_y", "base_yaw")


def scene_xml(home: Home, materials: Iterable[str], robot: Robot) -> str:
    assets = "".join(f'<material name="{name}" specular="0"/>' for name in materials)
    things = "".join(thing.xml(index) for index, thing in enumerate(home.things) if thing.kind in KINDS)
    clutter = "".join(box(f"clutter{index}", *spans) for index, spans in enumerate(home.clutter))
    stacks = 4 if any(thing.kind in ITEMS for thing in home.things) else 2  # fruit is round
    mirrors = "".join(
        f'<joint joint1="{side}_gripper" joint2="{side}_gripper_mirror" solref="0.01 1" solimp="0.99 0.999 0.001"/>'
        for side in k.SIDES
    )
    return f"""
<mujoco model="home">
  <compiler angle="radian"/>
  <option timestep="{TIMESTEP_S}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="2" center="0 0 1"/>
  <visual>
    <quality numslices="10" numstacks="{stacks}" numquads="1" offsamples="4" shadowsize="512"/>
    <headlight diffuse="0.15 0.15 0.15" specular="0 0 0"/>
    <map znear="0.01" zfar="6"/>
  </visual>
  <default>
    <geom contype="0" conaffinity="0" solref="0.01 1"/>
    <default class="furniture"><geom type="box" contype="1" friction="0.5"/></default>
    <default class="looks"><geom type="box"/></default>
    <default class="drawer"><geom type="box" conaffinity="6" friction="0.5"/></default>
    <default class="fold"><geom type="cylinder" conaffinity="4"/></default>
    <default class="thing"><geom contype="2" conaffinity="7" friction="0.5 0.005 0.002" condim="6"/></default>
    <default class="robot">
      <geom rgba="0.88 0.88 0.9 1" density="400"/>
      <joint armature="0.1"/>
      <default class="solid"><geom contype="4" conaffinity="1" rgba="0.2 0.2 0.22 1"/></default>
    </default>
  </default>
  <asset>{assets}</asset>
  <worldbody>
    <light directional="true" pos="-1.5 0.8 3" specular="0 0 0"/>
    {home.furniture()}{clutter}{things}{_robot(robot)}
  </worldbody>
  <equality>{mirrors}{home.couplings()}</equality>
  <actuator>{_actuators(robot)}</actuator>
</mujoco>"""


def _robot(robot: Robot) -> str:
    ranges = {joint.name: f'name="{joint.name}" range="{joint.min} {joint.max}"' for joint in robot.joints}
    forward = f'<joint {ranges["lift_forward"]} type="slide" axis="1 0 0"/>' if "lift_forward" in ranges else ""
    return f"""
    <body name="base" childclass="robot" gravcomp="1">
      <joint name="base_x" type="slide" axis="1 0 0"/>
      <joint name="base_y" type="slide" axis="0 1 0"/>
      <joint name="base_yaw" axis="0 0 1"/>
      <geom class="solid" type="box" size="0.25 0.25 0.11" pos="0 0 0.14" mass="40"/>
      <geom type="box" size="0.05 0.07 0.4" pos="-0.08 0 0.65"/>
      <body name="torso" pos="0 0 {k.SHOULDER_Z}" gravcomp="1">
        <joint {ranges["lift"]} type="slide" axis="0 0 1"/>{forward}
        <geom type="box" size="0.11 0.16 0.09" pos="-0.02 0 -0.04" mass="5" rgba="0.25 0.4 0.65 1"/>
        <geom type="capsule" size="0.02" fromto="-0.08 0 0 -0.08 0 0.64" mass="0.5"/>
        <geom type="capsule" size="0.02" fromto="-0.08 0 0.64 0.26 0 0.66" mass="0.5"/>
        <camera name="front" pos="0.3 0 0.6" xyaxes="0 -1 0 0.9 0 0.44" fovy="104"/>
        <camera name="rear" pos="-0.12 0 0.6" xyaxes="0 1 0 -0.5 0 0.87" fovy="90"/>
        {"".join(_arm(side, ranges) for side in k.SIDES)}
      </body>
    </body>"""


def _arm(side: str, ranges: dict[str, str]) -> str:
    yaw, pitch, elbow, wrist_pitch, wrist_yaw, roll = (ranges[f"{side}_{name}"] for name in k.ARM_JOINTS)
    return f"""
    <body pos="{k.SHOULDER_X} {k.SHOULDER_Y[side]} 0" gravcomp="1">
      <joint {yaw} axis="0 0 1"/><joint {pitch} axis="0 1 0"/>
      <geom type="cylinder" size="0.045 0.04" euler="1.5708 0 0" rgba="0.2 0.2 0.22 1"/>
      <geom type="capsule" size="0.028" fromto="0 0 0 {k.LINK} 0 0"/>
      <body pos="{k.LINK} 0 0" gravcomp="1">
        <joint {elbow} axis="0 1 0"/>
        <geom type="cylinder" size="0.036 0.033" euler="1.5708 0 0" rgba="0.2 0.2 0.22 1"/>
        <geom type="capsule" size="0.022" fromto="0 0 0 {k.LINK} 0 0"/>
        <body name="{side}_hand" pos="{k.LINK} 0 0" gravcomp="1">
          <joint {wrist_pitch} axis="0 1 0"/><joint {wrist_yaw} axis="1 0 0"/><joint {roll} axis="0 0 1"/>
          <geom type="cylinder" size="0.024 0.05" pos="0 0 -0.03"/>
          <geom class="solid" type="box" size="0.022 0.06 0.01" pos="0 0 -0.085"/>
          <camera name="{side}_wrist" pos="0.065 0 -0.06" xyaxes="0 -1 0 1 0 0" fovy="100"/>
          {_finger(f"{side}_gripper", 1)}{_finger(f"{side}_gripper_mirror", -1)}
        </body>
      </body>
    </body>"""


def _finger(name: str, sign: int) -> str:
    prongs = "".join(
        f'<geom class="solid" type="capsule" size="{k.PRONG_RADIUS}" fromto="{x} 0 0.1 {x} 0 -0.019" friction="1.2"/>'
        for x in (-k.PRONG_X, k.PRONG_X)
    )
    return f"""
    <body name="{name}" pos="0 {sign * k.PRONG_RADIUS} {-k.HAND}" gravcomp="1">
      <joint name="{name}" type="slide" axis="0 {sign} 0" range="0 {k.OPEN}" armature="0.3"/>{prongs}
      <geom type="box" size="{k.PRONG_X} 0.003 0.045" pos="0 {sign * 0.004} 0.06" rgba="0.95 0.55 0.1 1"/>
    </body>"""


def _actuators(robot: Robot) -> str:
    """One servo for each action dimension, in the action's order."""
    joints = {joint.name: joint for joint in robot.joints}
    servos = []
    for name in robot.action_names:
        if name in BASE_JOINTS:
            # MuJoCo integrates a saturated servo explicitly. The base is so easy to turn that it would then chatter.
            limit = "" if name == "base_yaw" else 'forcerange="-300 300"'
            servos.append(f'<velocity joint="{name}" kv="4000" {limit}/>')
            continue
        joint = joints[name]
        gain, force = (800, 30) if joint.gripper else (40000, 600) if joint.unit == "m" else (1500, 30)
        servos.append(f'<position joint="{name}" kp="{gain}" kv="{gain * 0.04}" forcerange="{-force} {force}"/>')
    return "".join(servos)
