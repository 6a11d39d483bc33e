"""How a run tells its caller what it is doing."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from ..progress import Progress, bar


class Listener:
    """Hears of a run's steps, and shows nothing. The command's terminal overrides all of it."""

    # Whether to spend a few seconds on a rough answer before the whole one.
    wants_first_answer = False

    def show_input(
        self, summary: Sequence[str], brief_summary: Sequence[str], warnings: Iterable[str]
    ) -> None:
        """The data has been read. `summary` says how, and `brief_summary` is its short form."""

    def status(self, text: str) -> None:
        """Something has happened that the user should see."""

    def activity(self, text: str) -> None:
        """A step has begun, which is worth a word only if it takes long."""

    def interim(self, answer: str) -> None:
        """There is a rough answer, which is worth showing only if the run takes long."""

    def warn(self, warnings: Iterable[str]) -> None:
        """These warnings will be in the report too."""

    def progress(self, title: str) -> AbstractContextManager[Progress]:
        """Provide a function that a long step calls with its work done and its total."""
        return nullcontext(lambda done, total: None)

    def running_user_code(self) -> AbstractContextManager[None]:
        """Surround the user's code, whose prints must not get into the output, such as JSON."""
        return nullcontext()


class ProgressBars(Listener):
    """Draws a bar for each long step, in a terminal or a notebook."""

    def progress(self, title: str) -> AbstractContextManager[Progress]:
        return bar(title)
