"""`python -m nirscene` is the `nirscene` command."""

from nirscene.cli.main import main

if __name__ == "__main__":
    main()
