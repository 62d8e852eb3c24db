import sys

from bigotok.workflow.warm import delegate

if (code := delegate(sys.argv[1:])) is not None:
    sys.exit(code)

from bigotok.workflow.steps import main

main(*sys.argv[1:])
