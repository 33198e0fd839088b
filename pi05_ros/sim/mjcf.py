"""Writes a kitchen and a robot as MuJoCo XML, from primitives that render quickly on a CPU."""

from pi05_ros.robot.description import Robot
from pi05_ros.sim import kinematics as k
from pi05_ros.sim.kitchen import COUNTER_DEPTH, SINK_DEPTH, SINK_HALF, SINK_X, Dish, Kitchen

TIMESTEP_S = 0.005
BASE_JOINTS = ("base_x", "base_y", "base_yaw")

Span = tuple[float, float]


def scene_xml(kitchen: Kitchen, robot: Robot) -> str:
    materials = "".join(f'<material name="{name}" specular="0"/>' for name in kitchen.colours)
    dishes = "".join(_dish(index, dish, kitchen.counter_height) for index, dish in enumerate(kitchen.dishes))
    mirrors = "".join(
        f'<joint joint1="{side}_gripper" joint2="{side}_gripper_mirror" solref="0.01 1" solimp="0.99 0.999 0.001"/>'
        for side in k.SIDES
    )
    return f"""
<mujoco model="kitchen">
  <compiler angle="radian"/>
  <option timestep="{TIMESTEP_S}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="2" center="0 0 1"/>
  <visual>
    <quality numslices="10" numstacks="2" numquads="1" offsamples="4" shadowsize="0"/>
    <headlight ambient="0.55 0.55 0.55" diffuse="0.15 0.15 0.15" specular="0 0 0"/>
    <map znear="0.01" zfar="6"/>
  </visual>
  <default>
    <geom contype="0" conaffinity="0" solref="0.01 1"/>
    <default class="furniture"><geom type="box" contype="1" friction="0.5"/></default>
    <default class="dish"><geom contype="2" conaffinity="7" friction="0.5 0.005 0.002" condim="6"/></default>
    <default class="robot">
      <geom rgba="0.88 0.88 0.9 1" density="400"/>
      <joint armature="0.1"/>
      <default class="solid"><geom contype="4" conaffinity="1" rgba="0.2 0.2 0.22 1"/></default>
    </default>
  </default>
  <asset>{materials}</asset>
  <worldbody>
    <light directional="true" pos="-1.5 0.8 3" dir="0.4 -0.25 -1" diffuse="0.45 0.45 0.45" specular="0 0 0"/>
    {_room(kitchen)}{dishes}{_robot(robot)}
  </worldbody>
  <equality>{mirrors}</equality>
  <actuator>{_actuators(robot)}</actuator>
</mujoco>"""


def _box(material: str, x: Span, y: Span, z: Span, solid: bool = True) -> str:
    centre = " ".join(str((low + high) / 2) for low, high in (x, y, z))
    size = " ".join(str(abs(high - low) / 2) for low, high in (x, y, z))
    kind = 'class="furniture"' if solid else 'type="box"'
    return f'<geom {kind} material="{material}" pos="{centre}" size="{size}"/>'


def _room(kitchen: Kitchen) -> str:
    top, (right, left), wall = kitchen.counter_height, kitchen.counter_ends, COUNTER_DEPTH
    near, far = SINK_X - SINK_HALF[0], SINK_X + SINK_HALF[0]
    basin = (kitchen.sink_y - SINK_HALF[1], kitchen.sink_y + SINK_HALF[1])
    bottom, lip = top - SINK_DEPTH, 0.015
    slab, lining = (bottom, top), (bottom, top + 0.002)
    fridge = (left, left + 0.6) if kitchen.fridge_side else (right - 0.6, right)
    table_x, table_y = kitchen.table
    tap = (kitchen.sink_y - 0.012, kitchen.sink_y + 0.012)
    parts = [
        '<geom class="furniture" type="plane" material="floor" size="3.5 3.5 7"/>',
        _box("wall", (wall, wall + 0.1), (-3, 3), (0, 2.5)),
        _box("wall", (-3.3, -3.2), (-3, 3), (0, 2.5)),
        _box("wall", (-3.2, wall), (-3.1, -3), (0, 2.5)),
        _box("wall", (-3.2, wall), (3, 3.1), (0, 2.5)),
        _box("cabinet", (0.02, wall), (right, left), (0, bottom - 0.01)),
        _box("cabinet", (-0.003, 0.0), (right, left), (bottom - 0.01, top - 0.04), solid=False),
        _box("counter", (0, wall), (right, basin[0]), slab),
        _box("counter", (0, wall), (basin[1], left), slab),
        _box("counter", (0, near), basin, slab),
        _box("counter", (far, wall), basin, slab),
        _box("sink_inside", (near, far), basin, (bottom - 0.1, bottom)),
        *(
            _box("sink", (x - lip, x + lip), basin, lining, solid=False)
            for x in (near - lip + 0.002, far + lip - 0.002)
        ),
        *(
            _box("sink", (near - 2 * lip, far + 2 * lip), (y - lip, y + lip), lining, solid=False)
            for y in (basin[0] - lip + 0.002, basin[1] + lip - 0.002)
        ),
        _box("sink", (0.51, 0.535), tap, (top, top + 0.24), solid=False),
        _box("sink", (0.42, 0.51), tap, (top + 0.215, top + 0.24), solid=False),
        _box("appliance", (0.08, 0.52), (kitchen.hob_y - 0.2, kitchen.hob_y + 0.2), (top, top + 0.001), solid=False),
        _box("appliance", (0, wall), fridge, (0, 1.8)),
        _box("window", (wall - 0.01, wall), (kitchen.window_y - 0.4, kitchen.window_y + 0.4), (top + 0.3, 1.9), False),
        _box("table", (table_x - 0.4, table_x + 0.4), (table_y - 0.6, table_y + 0.6), (0.7, 0.75)),
        _box("table", (table_x - 0.08, table_x + 0.08), (table_y - 0.08, table_y + 0.08), (0, 0.7)),
    ]
    return "".join(parts)


def _dish(index: int, dish: Dish, counter_height: float) -> str:
    """A dish collides as one solid cylinder, with its weight low down; the rest is looks."""
    radius, half, colour = dish.radius, dish.height / 2, f'material="dish{index}"'
    if dish.kind == "cup":
        looks = f"""
          <geom type="cylinder" size="{radius} {half}" {colour}/>
          <geom type="box" size="0.008 0.004 {half / 2}" pos="{radius + 0.006} 0 0" {colour}/>"""
    else:
        looks = f"""
          <geom type="cylinder" size="{radius} {half * 0.6}" pos="0 0 {half * 0.4}" {colour}/>
          <geom type="cylinder" size="{radius * 0.7} {half * 0.4}" pos="0 0 {-half * 0.6}" {colour}/>"""
    return f"""
    <body name="dish{index}" pos="{dish.x} {dish.y} {counter_height + half}" euler="0 0 {dish.yaw}">
      <freejoint/>
      <inertial pos="0 0 {-half / 2}" mass="0.15" diaginertia="2e-4 2e-4 2e-4"/>
      <geom class="dish" type="cylinder" size="{radius} {half}" group="3"/>{looks}
      <geom type="cylinder" size="{radius * 0.8} 0.001" pos="0 0 {half}" material="dish{index}_inside"/>
    </body>"""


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
            servos.append(f'<velocity joint="{name}" kv="4000" forcerange="-300 300"/>')
            continue
        joint = joints[name]
        gain, force = (800, 30) if joint.gripper else (40000, 600) if joint.unit == "m" else (1500, 30)
        servos.append(f'<position joint="{name}" kp="{gain}" kv="{gain * 0.04}" forcerange="{-force} {force}"/>')
    return "".join(servos)
