"""One device name on one broker: claim it, then keep its retained messages up to date.

Nothing is queued during an outage: each connection starts by sending everything as it is now. The
session subscribes to its own topics, and a message counts as delivered when it comes back, because
a broker does not tell a client that its access list has dropped one.
"""

import math
import secrets
import time
from enum import Enum, auto
from queue import SimpleQueue

from nirscene.mqtt.claims import Claim, read_claim
from nirscene.mqtt.client import BrokerClient, CaughtUp, ClientEvent, Connected, Lost, Received
from nirscene.mqtt.mirror import Mirror
from nirscene.mqtt.sensors import Count, Sensor
from nirscene.mqtt.topics import BIRTH, OFFLINE, ONLINE, Topics
from nirscene.service.mqtt_link import MqttLink, MqttState, MqttStatus
from nirscene.store.identity import new_id
from nirscene.store.mqtt_settings import MqttSettings

OBJECTION_S = 1.0  # for another running installation to answer our claim
ECHO_S = 2.0  # for a message to come back
RETRY_BLOCKED_S = 30.0  # an access list may be mended while we stay connected


class _Phase(Enum):
    DOWN = auto()
    LISTENING = auto()  # to the retained messages
    CLAIMING = auto()
    PUBLISHING = auto()
    YIELDED = auto()  # the name is another installation's: start a new session


class Session:
    """For one thread, which passes what arrives in `events` to `handle`, and then calls `step`.

    With `has_will` the sensors become unavailable if the connection dies. `take_over` disregards
    the claim of an installation that is not running.
    """

    def __init__(
        self, link: MqttLink, settings: MqttSettings, *, has_will: bool, take_over: bool
    ) -> None:
        self.events: SimpleQueue[ClientEvent | None] = SimpleQueue()
        self._link, self._wanted_name, self._take_over = link, settings.device, take_over
        self._name = link.installation.device_name(settings.device)
        self.topics = Topics(settings, self._name)
        self._mirror = Mirror(self.topics)
        self._claim = Claim(installation=link.installation.id, connection=secrets.token_hex(8))
        self._phase = _Phase.DOWN
        self._retained: dict[str, bytes] = {}
        self._unconfirmed: dict[str, bytes] = {}
        self._publish_at_s = self._doubt_at_s = self._listen_at_s = math.inf
        self._doubted: dict[str, bytes] = {}
        self.failed = False  # the last attempt to connect or to deliver
        will = (self.topics.availability, OFFLINE) if has_will else None
        self._client = BrokerClient(settings, will, self.events.put)

    @property
    def yielded(self) -> bool:
        return self._phase is _Phase.YIELDED

    @property
    def delivered(self) -> bool:
        """Whether the broker has confirmed all that the last `step` wanted it to hold."""
        return self._phase is _Phase.PUBLISHING and not (self._unconfirmed or self._mirror.waiting)

    @property
    def has_plans(self) -> bool:
        """Whether `step` must be called again soon, even if nothing happens."""
        timers_s = self._publish_at_s, self._doubt_at_s, self._listen_at_s
        return min(timers_s) < math.inf or self._mirror.has_plans

    def handle(self, event: ClientEvent) -> None:
        match event:
            case Connected():
                self.failed = False
                self._listen()
            case Lost(why):
                self._phase = _Phase.DOWN
                self._publish_at_s = self._doubt_at_s = self._listen_at_s = math.inf
                self._report("failed", why)
            case CaughtUp() if self._phase is _Phase.LISTENING:
                self._claim_the_name()
            case CaughtUp():
                self._report_dropped()
            case Received():
                self._receive(event)
            case Exception():
                raise event

    def step(self, sensors: list[Sensor | Count] | None) -> None:
        """Send what is due. None removes the whole device."""
        now_s = time.monotonic()
        if now_s >= self._listen_at_s:
            self._listen()
        if now_s >= self._publish_at_s:
            self._phase, self._publish_at_s = _Phase.PUBLISHING, math.inf
            self._claim = self._claim.model_copy(update={"publishing": True})
        if self._phase is not _Phase.PUBLISHING:
            return
        for topic, payload in self._mirror.plan(sensors, now_s):
            self._client.publish(topic, payload)
            self._unconfirmed[topic] = payload
            self._doubt_at_s = min(self._doubt_at_s, now_s + ECHO_S)
        if not self._unconfirmed:
            self._doubt_at_s = math.inf
            self._report("connected", f"Connected to {self._client.address}{self._about_the_name}")
        elif now_s >= self._doubt_at_s:  # dropped, or is the broker only slow?
            self._doubted, self._doubt_at_s = dict(self._unconfirmed), math.inf
            self._client.catch_up()

    def close(self, *, say_offline: bool = False, give_up_name: bool = False) -> None:
        if self._phase is _Phase.PUBLISHING:
            if say_offline:
                self._client.publish(self.topics.availability, OFFLINE)
            for topic in self.topics.claims if give_up_name else ():
                self._client.publish(topic, b"")
        self._client.close()

    def _listen(self) -> None:
        self._phase, self._retained, self._unconfirmed = _Phase.LISTENING, {}, {}
        self._publish_at_s = self._doubt_at_s = self._listen_at_s = math.inf
        self._client.subscribe([BIRTH, *self.topics.claims, *self.topics.filters])
        self._client.catch_up()

    def _claim_the_name(self) -> None:
        payloads = [self._retained.pop(topic, b"") for topic in self.topics.claims]
        owners = {claim.installation for claim in map(read_claim, payloads) if claim}
        availability = self._retained.get(self.topics.availability)
        # Release 0.1.0 makes no claims. Its messages are not ours if we have never sent any.
        unclaimed = not owners and availability and not self._link.installation.announced
        if (owners - {self._claim.installation} or unclaimed) and not self._take_over:
            self._yield_the_name(cloned=False)
            return
        self._mirror.start_from(self._retained)
        may_be_in_use = availability == ONLINE and not self._claim.publishing
        self._phase = _Phase.CLAIMING
        self._publish_at_s = time.monotonic() + (OBJECTION_S if may_be_in_use else 0)
        self._take_over = False
        self._send_claim()

    def _send_claim(self) -> None:
        for topic in self.topics.claims:
            self._client.publish(topic, self._claim.model_dump_json().encode())

    def _yield_the_name(self, *, cloned: bool) -> None:
        self._phase = _Phase.YIELDED
        renew = cloned or self._name != self._wanted_name
        self._link.update_installation(
            taken_name=self._wanted_name, id=new_id() if renew else self._claim.installation
        )

    def _receive(self, message: Received) -> None:
        topic, payload = message.topic, message.payload
        if topic == BIRTH:
            if payload == ONLINE:
                self._mirror.repeat_all()
        elif self._phase is _Phase.LISTENING:
            self._retained[topic] = payload
            if not payload:
                del self._retained[topic]
        elif topic in self.topics.claims:
            rival = read_claim(payload)
            if rival and rival.connection != self._claim.connection and not message.retained:
                self._dispute(rival)
        elif self._unconfirmed.get(topic) == payload:
            del self._unconfirmed[topic]
            self._link.update_installation(announced=True)
        elif topic == self.topics.availability and payload == OFFLINE:
            self._mirror.repeat_all()  # after a power cut, the old connection's will comes late

    def _dispute(self, rival: Claim) -> None:
        if rival.beats(self._claim):
            self._yield_the_name(cloned=rival.installation == self._claim.installation)
        else:
            self._send_claim()
            # Once the rival has gone, mend whatever it wrote.
            self._listen_at_s = time.monotonic() + OBJECTION_S

    def _report_dropped(self) -> None:
        dropped = sorted(topic for topic, _ in self._doubted.items() & self._unconfirmed.items())
        if dropped:
            self._listen_at_s = min(self._listen_at_s, time.monotonic() + RETRY_BLOCKED_S)
            self._report(
                "blocked",
                f"{self._client.address} accepts the connection, but a message to {dropped[0]} "
                "did not come back. Let this user read and write it in the broker's access list",
            )
        elif self._unconfirmed:
            self._doubt_at_s = time.monotonic() + ECHO_S

    @property
    def _about_the_name(self) -> str:
        if self._name == self._wanted_name:
            return ""
        return f" as {self._name}, because another installation is called {self._wanted_name}"

    def _report(self, state: MqttState, message: str) -> None:
        self.failed = state != "connected"
        self._link.report(MqttStatus(state, message, self._name != self._wanted_name))
