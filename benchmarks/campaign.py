"""10,000 presses with random faults, on four simulated carts."""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from support.campaign import run_campaign
from support.cart import running

CARTS = ("USB2000+", "USB2000+", "Flame-S", "USB4000")


def one_cart(seed, presses):
    with (
        tempfile.TemporaryDirectory() as folder,
        running(folder, seed=seed, spectrometer_model=CARTS[seed]) as cart,
    ):
        return run_campaign(cart, presses, seed, fault_share=0.25)


if __name__ == "__main__":
    presses = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    total, recoveries_s = Counter(), []
    with ProcessPoolExecutor(len(CARTS)) as pool:
        for tally, times in pool.map(one_cart, range(len(CARTS)), [presses // len(CARTS)] * 4):
            total.update(tally)
            recoveries_s += times
    for fault, outcome in sorted((key for key in total if isinstance(key, tuple)), key=str):
        print(f"{fault or 'no fault':22}{outcome:16}{total[fault, outcome]:6}")
    failures = {name: total[name] for name in ("wrong", "unanswered", "extra", "lost")}
    print(f"{presses} presses, {len(recoveries_s)} faults: {failures}")
    print(f"longest time from a fault's end to ready: {max(recoveries_s):.2f} s")
    sys.exit(any(failures.values()))
