"""Topics and services, relative to a graph's namespace. docs/ros.md describes them."""

IMAGE = "camera/image_raw"
COMMANDS = "effort_controller/commands"
JOINT_STATES = "joint_states"
DIAGNOSTICS = "/diagnostics"

LATENT = "pc3/latent"
PLAN = "pc3/plan"
REQUEST = "pc3/request"  # from a collector, to a command node that has no model
APPLIED = "pc3/applied"
SETTINGS = "pc3/settings"
TASK_CODE = "pc3/task_code"
GOAL = "pc3/goal"
DEBUG_IMAGE = "pc3/debug_image"
ESTOP = "pc3/estop"
INTERLOCK = "pc3/interlock"

ARM = "pc3/arm"
PULSE = "pc3/pulse"
ADAPT = "pc3/adapt"

RECORDED = "/recorded"  # before every topic in our bags, so that playing one moves nothing
CARRIED = "model"  # the folder in a bag that holds a copy of its bundle
