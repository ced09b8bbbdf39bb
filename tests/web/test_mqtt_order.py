"""The order of messages, against the rule that Home Assistant holds an enum sensor to."""

import json

from hypothesis import given
from hypothesis import strategies as st

from nirscene.mqtt.mirror import REPEAT_S, SETTLE_S, Mirror
from nirscene.mqtt.sensors import Sensor
from nirscene.mqtt.topics import Entity, Topics
from nirscene.store.mqtt_settings import Broker

TOPICS = Topics(Broker(host="localhost"), "shed")
CONFIG, STATE = TOPICS.config("sensor", "door"), TOPICS.leaf("door", "state")


@st.composite
def doors(draw):
    options = (*sorted(draw(st.sets(st.sampled_from("abc"), min_size=1))), "unknown")
    return [
        Sensor(Entity("door", "door"), options, draw(st.sampled_from(options)), {"confidence": 0.5})
    ]


@given(st.lists(st.tuples(doors(), st.sampled_from([0, SETTLE_S / 2, SETTLE_S])), min_size=1))
def test_the_state_is_always_an_option_and_ends_up_right(steps):
    mirror, now_s, state = Mirror(TOPICS), 0.0, "unknown"
    announced = []  # when each list of options was sent
    for sensors, wait_s in [*steps, (steps[-1][0], REPEAT_S)]:
        now_s += wait_s
        for topic, payload in mirror.plan(sensors, now_s):
            if topic == CONFIG:
                announced.append((now_s, json.loads(payload)["options"]))
            elif topic == STATE:
                state = payload.decode()
                # Home Assistant may still be on any list since the last that has settled.
                settled = sum(sent_s <= now_s - SETTLE_S for sent_s, _ in announced)
                assert all(state in options for _, options in announced[max(settled - 1, 0) :])
            assert state in announced[-1][1]
    assert state == sensors[0].state
    assert mirror.plan([], now_s) == [(CONFIG, b"")]
    assert (STATE, b"") in mirror.plan([], now_s + SETTLE_S)
