from threading import Event

from nirscene.live.bus import Bus


def test_a_follower_outlives_a_bad_event_and_handles_all_that_wait_before_it_ends():
    handled, errors, go = [], [], Event()
    bus = Bus(errors.append)

    def handle(number):
        go.wait()
        handled.append(12 // number)

    with bus.follow("Dividing", handle, int, capacity=8):
        for event in (1, 0, "of another kind", 2, 3):
            bus.publish(event)
        go.set()
    bus.publish(4)
    assert handled == [12, 6, 4]
    assert ["ZeroDivisionError" in error for error in errors] == [True]
    assert not bus.listeners
