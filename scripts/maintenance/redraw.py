"""Redraw a folder's tables and figures from the numbers in it: FOLDER."""

import sys
from pathlib import Path

from learning_capacity.workflow.steps.draw_output import redraw

if __name__ == "__main__":
    drawn = redraw(Path(sys.argv[1]))
    print(f"Redrew {', '.join(drawn)}.")
    sys.exit(0 if drawn else f"{sys.argv[1]} holds no outputs to redraw.")
