import os

# Otherwise the engine, and so a network's last digits, would depend on what is in the user's cache.
os.environ["LEARNING_CAPACITY_KERNELS"] = "never"
