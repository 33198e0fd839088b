"""A managed node that is either at work or not."""

from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn

from pi05_ros.nodes.ros import Pi05Node


class ManagedNode(LifecycleNodeMixin, Pi05Node):
    """Its topics exist in every state, so that an inactive node can still stop the robot and say why."""

    def __init__(self, name: str, use_sim_time: bool) -> None:
        Pi05Node.__init__(self, name, use_sim_time=use_sim_time)
        LifecycleNodeMixin.__init__(self)
        self.inactive = f"the {name} node is not active"

    def bring_up(self) -> None:
        self.trigger_configure()
        self.trigger_activate()

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.inactive = ""
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.inactive = f"the {self.get_name()} node is not active"
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_deactivate(state)
