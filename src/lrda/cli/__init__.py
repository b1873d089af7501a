"""The `lrda` command. It parses, calls and prints; the work is done elsewhere."""

import os


def main() -> None:
    """Run the command with the process's arguments."""
    # Otherwise POT imports torch wherever it is installed, which takes seconds.
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
    try:
        from lrda.cli.app import app
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    app(prog_name="lrda")
