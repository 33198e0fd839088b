"""The service that overrides the subtask and answers, and its client."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.task import Future

from pi05_ros import topics
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes import ros
from pi05_ros.srv import Say

Reply = Callable[[bool, str], None]

_FIND_S, _ANSWER_S = 5.0, 30.0


def serve_say(node: ros.Pi05Node, take: Callable[[str, Reply], None]) -> None:
    """`take` is given the text, and may reply from another thread."""

    async def on_say(request: Say.Request, response: Say.Response) -> Say.Response:
        answer: Any = Future(executor=node.executor)
        take(request.text, lambda *outcome: answer.set_result(outcome))
        response.accepted, response.message = await answer
        return response

    node.create_service(Say, topics.SAY, on_say, callback_group=ReentrantCallbackGroup())


def say_each(lines: Iterable[str]) -> Iterator[tuple[bool, str]]:
    """Whether each line was accepted, and the answer."""
    with ros.ros_process([], signals=False):
        node, spinner = ros.Pi05Node("say", "/"), SingleThreadedExecutor()
        spinner.add_node(node)
        client: Any = node.create_client(Say, topics.SAY)
        if not client.wait_for_service(_FIND_S):
            raise Pi05Error(f"nothing serves {topics.SAY}; is pi05_ros running on this ROS_DOMAIN_ID?")
        for line in lines:
            answer = client.call_async(Say.Request(text=line.strip()))
            spinner.spin_until_future_complete(answer, _ANSWER_S)
            if not answer.done():
                raise Pi05Error(f"{topics.SAY} gave no answer within {_ANSWER_S:g} s")
            yield answer.result().accepted, answer.result().message
