"""Other solvers, each set up as well as we know how. They need the `peers` extra."""

import os

# One core each, like ours.
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
os.environ["JAX_PLATFORMS"] = "cpu"
