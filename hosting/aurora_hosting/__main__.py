"""`python -m aurora_hosting` is the `aurora` command."""

from aurora_hosting.cli.main import main

if __name__ == "__main__":
    main()
