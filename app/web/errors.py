"""An error that no route expected is answered, and logged, as what it is."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nirscene.live.failures import Failures
from nirscene.web.guard import refusal


class ReportErrors:
    """In place of a bare 500, and of the server's own traceback, which could quote a password."""

    def __init__(self, app: ASGIApp, failures: Failures) -> None:
        self._app, self._failures = app, failures

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answering = False

        async def send_and_note(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except Exception as error:
            problem = self._failures.log("The request", error)
            if not answering:  # otherwise the server breaks the connection off
                await refusal(500, problem)(scope, receive, send)
