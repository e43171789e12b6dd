import cases

from grader.testing import practice


@practice(of="to_odds", rel=1e-6, abs=1e-12)
def probabilities(rng):
    yield from [(0.75,), (0.2,), (rng.uniform(0.1, 0.9),)]


@practice(of="normalise")
def tables(rng):
    yield from (cases.table(rng, size) for size in (1, 1, 2))


@practice(of=("cost",))
def bills(rng):
    yield from [(["tea"],), (["tea", "tea", "cake"],)]
