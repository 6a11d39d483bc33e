"""Redraw a folder's tables and figures from the numbers in it. Usage: redraw.py FOLDER"""

import sys
from pathlib import Path

from learning_capacity.errors import exit_on_bad_input
from learning_capacity.workflow.steps.draw_output import redraw

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with exit_on_bad_input():
        targets = redraw(folder)
    if not targets:
        sys.exit(f"{folder} holds no outputs to redraw.")
    print(f"Redrew {', '.join(targets)}.")
