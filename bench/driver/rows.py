"""The table of rows: what each runs, beside which peers, and what is asked of crew."""

from __future__ import annotations

from dataclasses import dataclass, replace

MILLION = 1_000_000
MEBIBYTE = 1 << 20
DEFAULTS = {"threads": 2, "cpus": 2, "processes": 1, "producers": 1, "spin": 0, "in_order": 0,
            "least": 0, "most": 0, "rare": 0, "rare_cost": 0, "gap": 0, "fixed": 0,
            "seed": 2027}  # for the figures that are published; tune on others


@dataclass(frozen=True)
class Job:
    workload: str
    size: int
    parameters: dict[str, int]
    exact: bool = True  # the size is the point, so a slow peer may not run less
    fresh: bool = False  # every run gets a new process and no warm-up
    cold: bool = False  # the same, but it is timed in every round

    def but(self, **parameters: int) -> Job:
        return replace(self, parameters={**self.parameters, **parameters})


@dataclass(frozen=True)
class Row:
    name: str
    job: Job
    peers: str = "*"  # patterns, apart by spaces; those that lack the workload are left out
    target: float | None = 1.0  # the least that the best peer's figure over crew's should be
    metrics: str = "ns"  # each is judged by itself
    baseline: Job | None = None  # compares crew with itself on this job too
    limit: float | None = None  # the most that crew's figure should be, in place of a ratio
    allowance: float = 0  # comes off crew's figure before the target is judged
    fixed_sizes: tuple[int, ...] = ()  # fixed pools of these sizes are rivals too


def job(workload: str, size: int, /, **parameters: int) -> Job:
    return Job(workload, size, {**DEFAULTS, **parameters})


def empty(workload: str, size: int, /, **parameters: int) -> Job:
    return replace(job(workload, size, **parameters), exact=False)


def real(name: str, base: Job, peers: str = "", metrics: str = "ns") -> Row:
    return Row(name, base, f"serial {peers or POOLS}", 0.95, metrics)


def parallel(name: str, base: Job) -> Row:
    return real(name, base, "own openmp pthreadpool tbb* rayon")


def serving(spin: int, peers: str) -> list[Row]:
    """One thread serves, since the submitter needs the other CPU to be on time."""
    return [Row(f"{'spin' if spin else 'serve'}-{name}-{load}",
                job("serving", rate * load, threads=1, load=load, spin=spin, **costs),
                f"serial {peers}", 1, "p50 p99" if spin else "p50 p99 cpu")
            for name, rate, costs in (
                ("short", 100, {"least": 2000, "most": 20_000}),
                ("long", 15, {"least": 20_000, "most": 200_000}),
                ("bimodal", 80, {"least": 2000, "most": 4000, "rare": 50, "rare_cost": 200_000}))
            for load in (30, 70, 90) if load != 70 or not spin]


def adapting(name: str, base: Job, sizes: tuple[int, ...]) -> list[Row]:
    """Against the best fixed size and, if they have the workload, against Go and tokio."""
    cold = replace(base, cold=True)
    rows = [Row(name, base, "", 0.9, fixed_sizes=sizes),
            Row(f"{name}-cold", cold, "", 0.75, fixed_sizes=sizes),
            Row(f"{name}-peers", base, "go tokio"), Row(f"{name}-cold-peers", cold, "go tokio")]
    return rows if base.workload == "blocking" else rows[:2]


def growth(name: str, small: Job, large: Job | None = None) -> Row:
    """The cost per operation at ten times the scale, which is ten times the size by default."""
    return Row(f"{name}-10x", large or replace(small, size=10 * small.size), "", 1 / 1.5,
               baseline=small)


def at_most(name: str, base: Job, metric: str, limit: float) -> Row:
    return Row(name, replace(base, fresh=True), "mutex", None, metric, limit=limit)


# Costs are in steps of about a nanosecond.
TURNS = job("turns", 4, bodies=6, most=2 * MILLION)
STEPS = job("steps", 4, most=100_000)
MESSAGES = job("messages", 100_000, least=100, most=1000, paced=0)
MIXED = job("mixed", 8000, least=50, most=1000, rare=10, rare_cost=MILLION)
BURST = replace(MIXED, size=20_000)
BLOCKING = job("blocking", 2000, least=10_000, most=100_000, rare=50, rare_cost=-5 * MILLION)
CHANGING = replace(BLOCKING, size=5000).but(rare=500)  # each phase has from none to all asleep
WAVEFRONT = job("wavefront", 36_000, least=300, most=5000, batch=3600, narrowest=4, widest=60)

POST = empty("post", MILLION)
PRODUCERS = empty("producers", MILLION, producers=4)
TREE = empty("tree", 2**20 - 1, fanout=2, in_order=1)
FUTURES = empty("futures", 500_000, batch=1000)
CALL = empty("call", 20_000, batch=1)
CHAIN = empty("continuations", 300_000, batch=1000, chains=1)
GRAPH = empty("graph", 120_000, batch=1200, narrowest=4, widest=40, all_of=0)
TIMERS = job("timers", MILLION)
FORK = empty("fork", 3_524_577)  # fib(32)
LANE = empty("lane", MILLION, lanes=1)
LATENESS = job("lateness", 100)
TRICKLE = job("serving", 100, gap=MILLION)

# There is no time for every peer in every row, so most leave out those that are always behind.
NATIVE = "mutex tokio rayon tbb* libdispatch taskflow asio"
POOLS = f"{NATIVE} go jdk-forkjoin*"
LEADERS = "jdk-forkjoin tbb* rayon libdispatch mutex"
ORDERED = "mutex rayon tbb* libdispatch asio glib cthreadpool jdk-*"
EVEN_SIZES = {"8": 8, "300": 300, "4k": 4000, "60k": 60_000, "400k": 400_000, "1m": MILLION}
POLICIES = ("block", "fail", "caller_runs", "discard", "discard_oldest", "custom")

GROUPS = {
    "real": [
        parallel("turns", TURNS),
        parallel("turns-one-body", job("turns", 20, bodies=1, most=200_000)),
        parallel("sparse", job("sparse", 10)),
        *(parallel(name, job(name.replace("-", "_"), 2)) for name in ("dear", "nested", "set-up")),
        parallel("steps", STEPS),
        parallel("sums", job("sums", 4, any_order=0)),
        parallel("pipeline", job("pipeline", 2, steps=1000)),
        *(parallel(name, job(name, 2)) for name in ("unbalanced", "quicksort")),
        parallel("queens", job("queens", 10)),
        parallel("list", job("list", 2, job_is_left=1)),
        real("messages", MESSAGES),
        real("messages-paced", MESSAGES.but(paced=1)),
        real("wavefront", WAVEFRONT),
        real("wavefront-futures", replace(WAVEFRONT, workload="graph").but(all_of=0)),
        real("hops", job("hops", 40_000, threads=1, least=300, most=5000)),
        real("mixed", MIXED),
        *(real(name, replace(BURST, workload=name.replace("-", "_")), "mutex tbb* rayon", "p50")
          for name in ("urgent", "urgent-apart")),
        real("blocking", replace(BLOCKING, size=1000), "tokio go libdispatch mutex"),
        real("deadlines", job("deadlines", 40_000, least=500, most=2000, rare=2,
                              rare_cost=1000 * MILLION)),
        parallel("neighbours-steps", STEPS.but(processes=2)),
        real("neighbours-messages", MESSAGES.but(processes=2, paced=1), f"{NATIVE} go"),
        real("one-cpu-messages", MESSAGES.but(cpus=1)),
        parallel("one-cpu-turns", TURNS.but(cpus=1)),
        parallel("fftw", job("fftw", 4)),
        parallel("jxl", job("jxl", 2)),
    ],
    "overhead": [
        Row("tree", TREE, ORDERED, 2),
        *(Row(base.workload, base, target=2) for base in (
            POST, PRODUCERS, FUTURES, CALL, CHAIN, TIMERS, FORK, LANE,
            empty("scope", 100_000, children=4))),
        Row("graph", GRAPH, "tbb* jdk-forkjoin*", 2),
    ],
    "serving": serving(0, "mutex tokio glib"),
    "spinning": serving(1, "tbb* rayon taskflow"),
    "guards": [
        at_most("idle", job("idle", 1000), "cpu", 100_000),
        *(Row(f"trickle-{metric}", TRICKLE, "kernel", 1 / 1.15, metric)
          for metric in ("cpu", "p50")),
        *(Row(f"cpu-every-{gap}us", job("serving", 30_000 // gap, gap=1000 * gap), "mutex", 0.5,
              "cpu") for gap in (1, 2, 4, 7, 15, 30, 100, 300)),
        Row("burst", job("burst", 15, threads=16), "mutex glib", 0.95, "p50"),
        Row("lateness", LATENESS, "kernel", 0.95, "p50"),
        at_most("memory", job("memory", MILLION), "bytes", 18),
        at_most("memory-kept", job("memory", MILLION), "kept", MEBIBYTE),
        at_most("timer-memory", job("timer_memory", MILLION), "bytes", 192),
        at_most("timer-churn", job("timer_memory", MILLION), "kept", MEBIBYTE),
    ],
    "worst": [
        Row("credit", empty("block", 200_000, capacity=16, producers=4), "jdk-pool"),
        Row("marks", PRODUCERS.but(producers=16, threads=16), LEADERS),
        Row("kept-continuation", CHAIN.but(batch=100, chains=100), "jdk-forkjoin"),
        Row("virtual-time", LANE.but(lanes=1000), "asio libdispatch"),
        Row("batch-pause", empty("round_trip", 20_000), LEADERS),
        real("batch-of-long", MIXED.but(least=1, most=10, rare=1), "mutex rayon tbb*"),
        Row("spin-in-vain", empty("futures", 10_000, batch=1, cpus=1), LEADERS),
        Row("early-wake", LATENESS, "kernel", 0.5, "cpu"),
    ],
    "adaptive": [
        *adapting("rare", BLOCKING, (16, 128)),
        *adapting("brief", CHANGING.but(rare_cost=-100_000), (16, 128)),
        *adapting("changing", CHANGING, (256, 512)),
        *adapting("declared", replace(BLOCKING, workload="declared"), (16, 128)),
        *adapting("condition", replace(CHANGING, workload="condition"), (256, 512)),
        Row("one-lock", replace(BLOCKING, workload="one_lock").but(rare_cost=-100_000), "", None,
            "threads", limit=64),
        *(Row(f"unblocked-{name}", job("blocking", size, least=cost, most=cost), "", 0.98,
              fixed_sizes=(2,))
          for name, size, cost in (("tiny", MILLION, 10), ("10us", 20_000, 10_000),
                                   ("5ms", 40, 5 * MILLION))),
    ],
    "parallel": [replace(row, target=0.9) for row in (
        parallel("turns-short", job("turns", 100, bodies=6, most=20_000)),
        parallel("turns-spin", TURNS.but(spin=1)),
        parallel("sparse-spin", job("sparse", 10, spin=1)),
        parallel("steps-short", STEPS.but(most=20_000)),
        parallel("steps-spin", STEPS.but(spin=1)),
        parallel("set-up-4", job("set_up", 2, threads=4)),
        parallel("sums-any-order", job("sums", 4, any_order=1)),
        parallel("pipeline-30us", job("pipeline", 2, steps=30_000)),
        parallel("list-right", job("list", 2, job_is_left=0)),
    )],
    # A loop of even cost may take 1.1 times as long as with no pool, and 200 ns more.
    "even": [
        *(Row(f"even-{label}", job("even", 100 * MILLION // (size + 5000), size=size), "serial",
              1 / 1.1, allowance=200) for label, size in EVEN_SIZES.items()),
        *(Row(f"lone-{label}", job("lone_loop", 51, size=size), "serial", 1 / 1.1, "p50",
              allowance=200) for label, size in EVEN_SIZES.items()),
    ],
    "paths": [
        *(Row(f"graph-{name}", GRAPH.but(narrowest=width, widest=width, all_of=1),
              "tbb* jdk-forkjoin") for name, width in (("wide", 40), ("deep", 2))),
        Row("tree-any-order", TREE.but(in_order=0), LEADERS, None),
        Row("threads-64", POST.but(threads=64), LEADERS),
        Row("futures-100000", FUTURES.but(batch=100_000), LEADERS),
        *(Row(f"one-cpu-{base.workload}", base.but(cpus=1), LEADERS) for base in (POST, FUTURES)),
        Row("timers-4-threads", job("timers", 400_000, producers=4)),
        *(Row(f"{policy.replace('_', '-')}-{room}", empty(policy, 200_000, capacity=room),
              "jdk-pool") for policy in POLICIES
          for room in ((16, 1024) if policy in ("block", "caller_runs") else (16,))),
        Row("stats", empty("stats", 50_000, backlog=1000), "jdk-pool"),
        *(Row(name, empty(name, 500_000, batch=1000), "", target, baseline=POST) for name, target
          in {"batches": 1, "measured": 1 / 1.1, "done": None, "priorities": None}.items()),
    ],
    "lambdas": [
        Row(f"lambda-{name}", replace(base, workload=f"lambda_{workload}"), peers="",
            baseline=base, target=1 / 1.5)
        for name, workload, base in (("post", "post", POST),
                                     ("wide-post", "wide_post", job("allocated_post", 500_000)),
                                     ("futures", "futures", FUTURES), ("call", "futures", CALL))
    ],
    "growth": [
        *(growth(base.workload, base) for base in (POST, PRODUCERS, TREE, CALL)),
        growth("threads", POST, POST.but(threads=20)),
        growth("futures", FUTURES, FUTURES.but(batch=10_000)),
        growth("timers", replace(TIMERS, size=200_000)),
        growth("fork", FORK, replace(FORK, size=39_088_168)),  # fib(37)
        growth("priorities", job("priorities", 100_000)),
        growth("fire", job("fire", 30_000)),
        growth("cancel", job("cancel", 100_000)),
        growth("stats", *(job("stats", 50_000, backlog=count) for count in (10_000, 100_000))),
        growth("discard-oldest", *(job("discard_oldest", MILLION, capacity=capacity)
                                   for capacity in (1024, 10_240))),
    ],
}
