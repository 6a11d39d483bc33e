import os
from collections import Counter

# Otherwise the engine, and so a network's last digits, would depend on what is in the user's cache.
os.environ["LEARNING_CAPACITY_KERNELS"] = "never"


def pytest_collection_modifyitems(items):
    """Start with the files of slow tests, so that no worker is left alone with one at the end."""
    tests = Counter(item.path for item in items)
    slow_tests = Counter(item.path for item in items if item.get_closest_marker("slow"))
    items.sort(key=lambda item: -slow_tests[item.path] / tests[item.path])
