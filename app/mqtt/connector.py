"""Keep a broker's retained messages equal to the recognisers' states, on a thread of its own."""

import time
from contextlib import ExitStack, suppress
from enum import Enum, auto
from queue import Empty
from threading import Event as Flag
from threading import Thread
from typing import Self

from nirscene.live.events import Changed, Health, Reading, StateChange
from nirscene.mqtt.sensors import Sensors
from nirscene.mqtt.session import Session
from nirscene.mqtt.topics import Topics
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.mqtt_link import MqttStatus
from nirscene.service.service import Service
from nirscene.store.mqtt_settings import MqttSettings

DELIVERY_S = 15.0  # the longest wait, at the end, for the broker to confirm the last messages
RESTART_S = 10.0  # after an error of our own
_STEP_S = 0.1
_UNCLEARED = (
    "Off, but the broker did not confirm that the sensors were removed. Connect and turn off "
    "again, or delete the device in Home Assistant"
)
_LEFT_BEHIND = "The broker did not confirm that the sensors under the old name were removed"


class _Ending(Enum):
    OFFLINE = auto()  # the sensors stay, as unavailable
    WITHDRAW = auto()  # the sensors are removed
    DELIVER = auto()  # the sensors stay, with their last states


class MqttConnector:
    """Use it in a `with` block, inside the service's. It follows `service.mqtt`.

    A `short_run` is one that ends by itself, as from cron. It sends nothing before its first
    answer, leaves the sensors available, and raises at the end if the broker has not confirmed.
    """

    def __init__(self, service: Service, *, short_run: bool = False) -> None:
        self._service, self._link, self._short_run = service, service.mqtt, short_run
        self._publisher: _Publisher | None = None
        self._left_sensors = False
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        kinds = Reading, StateChange, Health, Changed
        self._stack.enter_context(self._service.events.listen(self._wake, *kinds))
        self._link.connector = self
        self.connect()
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._link.connector = None
        self._stack.close()
        ending = _Ending.DELIVER if self._short_run else _Ending.OFFLINE
        delivered = self._publisher.end(ending) if self._publisher else self._link.settings is None
        failed = self._link.status.state in ("failed", "blocked")
        if self._short_run and error_type is None and (failed or not delivered):
            why = self._link.status.message if failed else "the broker did not answer"
            raise NirsceneError(f"The answer was not published: {why}")

    def connect(self, *, take_over: bool = False) -> None:
        link, left_sensors, self._left_sensors = self._link, self._left_sensors, False
        if link.settings:
            link.report(MqttStatus("connecting", _LEFT_BEHIND if left_sensors else ""))
            self._publisher = _Publisher(self._service, link.settings, self._short_run, take_over)
        elif left_sensors:
            link.report(MqttStatus("uncleared", _UNCLEARED))

    def disconnect(self, successor: MqttSettings | None, *, withdraw: bool | None = None) -> None:
        publisher, self._publisher = self._publisher, None
        installation = self._link.installation
        if withdraw is None:
            withdraw = not (publisher and successor and publisher.has_topics_of(successor))
        done = publisher and publisher.end(_Ending.WITHDRAW if withdraw else _Ending.OFFLINE)
        if withdraw and done:
            self._link.update_installation(announced=False)
        elif withdraw and (publisher or not successor):
            self._left_sensors = installation.announced
        self._link.report(MqttStatus("connecting" if successor else "off"))

    def _wake(self, _: object) -> None:
        if publisher := self._publisher:
            publisher.wake()


class _Publisher:
    """The thread that drives a session, and starts another if its name turns out to be taken."""

    def __init__(
        self,
        service: Service,
        settings: MqttSettings,
        short_run: bool,
        take_over: bool,
    ) -> None:
        self._link, self._settings, self._short_run = service.mqtt, settings, short_run
        self._failures = service.events.failures
        self._sensors = Sensors(
            service.outlook, send_pictures=settings.send_pictures, dated=short_run
        )
        self._session = Session(self._link, settings, has_will=not short_run, take_over=take_over)
        self._ending: _Ending | None = None
        self._ended = Flag()
        self._end_by_s, self._delivered = 0.0, False
        self._thread = Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def has_topics_of(self, settings: MqttSettings) -> bool:
        name = self._link.installation.device_name(settings.device)
        return Topics(settings, name).filters == self._session.topics.filters

    def wake(self) -> None:
        self._session.events.put(None)

    def end(self, ending: _Ending) -> bool:
        """Stop the thread. Returns whether the broker confirmed the last messages."""
        self._end_by_s, self._ending = time.monotonic() + DELIVERY_S, ending
        self._ended.set()
        self.wake()
        self._thread.join()
        return self._delivered

    def _run(self) -> None:
        """After an error the sensors are unavailable, not stale, until a new session succeeds."""
        first = True
        while first or not self._ended.wait(RESTART_S):
            try:
                if not first:
                    self._renew_session()
                self._drive()
                return
            except Exception as error:
                first = False
                problem = self._failures.log("Publishing", error)
                self._link.report(MqttStatus("failed", problem))
                with self._failures.containing("Closing the MQTT connection"):
                    self._session.close(say_offline=not self._short_run)

    def _renew_session(self) -> None:
        has_will = not self._short_run
        self._session = Session(self._link, self._settings, has_will=has_will, take_over=False)

    def _drive(self) -> None:
        while True:
            session, sensors = self._session, self._sensors
            with suppress(Empty):
                timed = session.has_plans or self._ending
                if event := session.events.get(timeout=_STEP_S if timed else None):
                    session.handle(event)
            if session.yielded:
                session.close()
                self._renew_session()
                continue
            ending = self._ending
            if ending is _Ending.WITHDRAW:
                session.step(None)
            elif not self._short_run or sensors.have_settled or (ending and sensors.have_seen):
                session.step(sensors.read())
            elif ending:  # stopped before the first pair, so there is nothing to deliver
                ending = _Ending.OFFLINE
            if ending and self._may_end(ending):
                break
        self._delivered = session.delivered
        session.close(
            say_offline=ending is _Ending.OFFLINE,
            give_up_name=ending is _Ending.WITHDRAW and self._delivered,
        )

    def _may_end(self, ending: _Ending) -> bool:
        session = self._session
        if ending is _Ending.OFFLINE or session.delivered:
            return True
        return (session.failed and session.events.empty()) or time.monotonic() > self._end_by_s
