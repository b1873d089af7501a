"""`python -m lrda`."""

from lrda.cli import main

if __name__ == "__main__":
    main()
