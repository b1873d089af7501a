"""The `lrda` command. It parses, calls and prints; the work is done elsewhere."""


def main() -> None:
    """Run the command with the process's arguments."""
    from lrda.cli.app import app

    app(prog_name="lrda")
