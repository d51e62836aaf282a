"""Short versions of benchmarks/soak.py."""

import gc
import os
import tracemalloc

import pytest

from support.abuse import crowd, flood


@pytest.mark.parametrize("nuisance", [crowd, flood])
def test_every_press_is_answered_beside_rude_clients(cart, nuisance):
    cart.prepare().client.request("sim", scene="clear_neoplastic")
    with nuisance(cart.client):
        answers = [cart.pedal() for _ in range(10)]
    assert [(a.seq, a.verdict) for a in answers] == [(n + 1, "neoplastic") for n in range(10)]


def test_memory_and_descriptors_stay_flat(cart):
    def after(presses):
        for _ in range(presses):
            cart.measure("neoplastic")
        cart.client.status()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    cart.prepare()
    tracemalloc.start()
    try:
        (memory, descriptors), (later_memory, later_descriptors) = after(10), after(40)
    finally:
        tracemalloc.stop()
    assert later_memory - memory < 200_000  # one burst's frames are 41,000
    assert later_descriptors - descriptors < 10  # closed sockets go in the background
