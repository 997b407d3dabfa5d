"""The `postroom` program."""

import gc
import os
import sys


def main() -> None:
    # A tenth of a short command's time went to collecting garbage among its imports.
    gc.set_threshold(50_000)
    if sys.argv[1:2] == ["hook"]:
        from postroom.integrations import hooks

        if hook := hooks.parse(sys.argv[2:]):
            # A hook has written all that it has to say, and its client waits for the exit.
            os._exit(hooks.run(hook))
    from postroom import cli

    cli.main()


if __name__ == "__main__":
    main()
