"""Loads the compiled code on import, so that servers forked from here start at once."""

import sys

from fastapi import Response

from driftline.cli.app import main
from driftline.service import server
from driftline.service.app import create_app
from driftline.service.served import warm_up
from driftline.streams.predictions.job import PredictJob

warm_up(PredictJob(target="y"))


async def empty():
    return Response(b"{}")


def with_empty_route(*arguments, **options):
    app = create_app(*arguments, **options)
    app.post("/empty")(empty)
    app.router.routes.insert(0, app.router.routes.pop())
    return app


def run(*arguments):
    """The real command, with one more route that does nothing."""
    server.create_app, sys.argv[1:] = with_empty_route, arguments
    main()
