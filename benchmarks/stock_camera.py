"""The share of a stock driver's frames that reach a subscriber with our nodes' settings.

The driver is a stand-in with usb_cam's topic, QoS and encodings. All runs in a network of its own.
"""

import array
import os
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks import namespaces
from benchmarks.harness import Figure, Run, at_least, main
from pc3_ros.launch.network import driver_environment

RATE = 30
FRAMES = {
    "640x480 YUYV": (640, 480, "yuv422_yuy2", 2),
    "640x480 RGB": (640, 480, "rgb8", 3),
    "1080p YUYV": (1920, 1080, "yuv422_yuy2", 2),
    "1080p RGB": (1920, 1080, "rgb8", 3),
}


def command(role: str, kind: str, count: int) -> list[str]:
    return [sys.executable, "-m", __spec__.name, role, kind, str(count)]


def publish(kind: str, count: int) -> None:
    """From when there is a subscriber."""
    import rclpy
    from sensor_msgs.msg import Image

    rclpy.init()
    node = rclpy.create_node("usb_cam")
    publisher = node.create_publisher(Image, "image_raw", 100)
    width, height, encoding, depth = FRAMES[kind]
    frame = Image(width=width, height=height, encoding=encoding, step=depth * width)
    frame.data = array.array("B", bytes(frame.step * height))
    while not publisher.get_subscription_count():
        time.sleep(0.05)
    time.sleep(1)
    for _ in range(count):
        due = time.monotonic() + 1 / RATE
        frame.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(frame)
        time.sleep(max(0, due - time.monotonic()))
    time.sleep(0.5)
    rclpy.shutdown()


def subscribe(kind: str, count: int) -> None:
    """Print how many came before the publisher left. The queue is deep, to leave out our load."""
    import rclpy
    from sensor_msgs.msg import Image

    from pc3_ros.common import middleware
    from pc3_ros.common.topics import RECENT

    middleware.prepare(frames=True)
    rclpy.init()
    node, sizes = rclpy.create_node("counter"), []
    subscription = node.create_subscription(
        Image, "image_raw", lambda data: sizes.append(len(data)), RECENT, raw=True
    )
    for present in True, False:
        while bool(subscription.get_publisher_count()) != present:
            rclpy.spin_once(node, timeout_sec=0.1)
    print(len(sizes))


def delivered(kind: str, count: int, settings: dict[str, str]) -> float:
    """Per cent, with those in the driver's environment."""
    with subprocess.Popen(command("publish", kind, count), env=os.environ | settings) as driver:
        try:
            heard = subprocess.check_output(command("subscribe", kind, count), timeout=60 + count)
        finally:
            driver.kill()
    return 100 * int(heard) / count


def measure(run: Run) -> Iterator[Figure]:
    count = 100 if run.quick else 600
    for kind in FRAMES:
        yield Figure(f"{kind}, a driver with no settings, %", round(delivered(kind, 100, {})))
        for network in "", "open":
            os.environ["PC3_NETWORK"] = network
            share = delivered(kind, count, driver_environment())
            yield at_least(f"{kind}, with ours{', network open' * bool(network)}, %", share, 99)
        del os.environ["PC3_NETWORK"]


if __name__ == "__main__":
    namespaces.move_inside()
    if role := {"publish": publish, "subscribe": subscribe}.get("".join(sys.argv[1:2])):
        role(sys.argv[2], int(sys.argv[3]))
    else:
        main("stock_camera", measure)
