from bigotok.errors import console
from bigotok.workflow.steps import app

with console():
    app()
