import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RecursiveAction;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/** The workloads of native/pool_workloads.hpp. */
final class Pools {
    /** Rounds without pauses that get a paced workload compiled before its first run. */
    static final int REHEARSALS = 15_000;

    private Pools() {}

    /** Times producers that share the calls of submit, up to the last of the ticks they cause. */
    static void timeSubmits(int ticksEach, IntConsumer submit) {
        int producers = Harness.parameter("producers");
        Harness.serve(n -> {
            int each = Math.max(n / producers, 1);
            long start = Harness.inParallel(producers, producer -> {
                for (int index = 0; index < each; index++) {
                    submit.accept(index);
                }
            });
            Ticks.await((long) each * producers * ticksEach);
            return Harness.cost(Harness.now() - start, (long) each * producers);
        });
    }

    /** Times calls of submitBatch, each of which causes a batch of ticks. */
    static void timeBatches(Harness.Blocking submitBatch) {
        int batch = Harness.parameter("batch");
        Harness.serve(n -> {
            long submitted = 0;
            long start = Harness.now();
            for (; submitted < n; submitted += batch) {
                Harness.block(submitBatch);
            }
            Ticks.await(submitted);
            return Harness.cost(Harness.now() - start, submitted);
        });
    }

    static void post(Executor pool) {
        timeSubmits(1, index -> pool.execute(Ticks.TICK));
    }

    /** In a ForkJoinPool a node forks its children, which is faster than executing them. */
    @SuppressWarnings("serial")
    private static final class Node extends RecursiveAction implements Runnable {
        private static final int FANOUT = Harness.parameter("fanout");
        private static Executor pool;
        private final int depth;

        Node(int depth) {
            this.depth = depth;
        }

        @Override
        protected void compute() {
            for (int child = 0; depth > 0 && child < FANOUT; child++) {
                new Node(depth - 1).fork();
            }
            Ticks.tick();
        }

        @Override
        public void run() {
            for (int child = 0; depth > 0 && child < FANOUT; child++) {
                pool.execute(new Node(depth - 1));
            }
            Ticks.tick();
        }
    }

    static void tree(Executor pool) {
        Node.pool = pool;
        Harness.serve(n -> {
            int depth = 0;
            long nodes = 1;
            for (; nodes * Node.FANOUT + 1 <= n; depth++) {
                nodes = nodes * Node.FANOUT + 1;
            }
            long start = Harness.now();
            pool.execute(new Node(depth));
            Ticks.await(nodes);
            return Harness.cost(Harness.now() - start, nodes);
        });
    }

    static void roundTrip(Executor pool) {
        int middle = 16;
        AtomicLongArray ran = new AtomicLongArray(2 * middle);
        Runnable increment = () -> ran.incrementAndGet(middle);
        Harness.serve(n -> {
            ran.set(middle, 0);
            long start = Harness.now();
            for (int posted = 1; posted <= n; posted++) {
                pool.execute(increment);
                while (ran.getAcquire(middle) != posted) {
                    continue;
                }
            }
            return Harness.cost(Harness.now() - start, n);
        });
    }

    static void futures(ExecutorService pool) {
        Future<?>[] pending = new Future<?>[Harness.parameter("batch")];
        timeBatches(() -> {
            for (int index = 0; index < pending.length; index++) {
                pending[index] = pool.submit(Ticks.TICK);
            }
            for (Future<?> future : pending) {
                future.get();
            }
        });
    }

    static void continuations(Executor pool) {
        int batch = Harness.parameter("batch");
        timeBatches(() -> {
            CompletableFuture<Void> promise = new CompletableFuture<>();
            CompletableFuture<Void> last = promise;
            for (int link = 0; link < batch; link++) {
                last = last.thenRunAsync(Ticks.TICK, pool);
            }
            promise.complete(null);
            last.join();
        });
    }

    private static void compute(int steps) {
        long state = 1;
        for (int step = 0; step < steps; step++) {
            state = (state ^ (state >>> 29)) * 0x9E3779B97F4A7C15L;
        }
        Harness.require(state != 0, "the computation went wrong");
        Ticks.tick();
    }

    private static int stepsOf(int index, int shortest, int tail) {
        int steps = shortest;
        for (int rarity = 10; rarity <= 1000 && (index + 1) % rarity == 0; rarity *= 10) {
            steps *= tail;
        }
        return steps;
    }

    static void work(Executor pool) {
        int shortest = Harness.parameter("steps");
        int tail = Harness.parameter("tail");
        timeSubmits(1, index -> {
            int steps = stepsOf(index, shortest, tail);
            pool.execute(() -> compute(steps));
        });
    }

    static void sleep(Executor pool) {
        timeSubmits(1, index -> pool.execute(() -> {
            Harness.sleep(Harness.MILLISECOND);
            Ticks.tick();
        }));
    }

    /** Posts a task that stores how long after since it started, and then stays for a time. */
    private static void postStamp(Executor pool, long[] stamps, int index, long since, long stay) {
        pool.execute(() -> {
            stamps[index] = Harness.now() - since;
            Ticks.tick();
            Harness.sleep(stay);
        });
    }

    private static long[] drip(Executor pool, int n, long interval) {
        long[] latencies = new long[n];
        for (int index = 0; index < n; index++) {
            postStamp(pool, latencies, index, Harness.now(), 0);
            Harness.sleep(interval);
        }
        Ticks.await(n);
        return latencies;
    }

    static void trickle(Executor pool) {
        drip(pool, REHEARSALS, 1000);
        Harness.serve(n -> {
            long before = Harness.threadsCpu();
            long[] latencies = drip(pool, n, Harness.MILLISECOND);
            long cpu = Harness.threadsCpu() - before;
            return Harness.latencies(latencies) + " cpu=" + cpu / n;
        });
    }

    static void burst(Executor pool) {
        long[] starts = new long[Harness.parameter("threads")];
        drip(pool, REHEARSALS, 1000);
        Harness.serve(n -> {
            long[] slowest = new long[n];
            for (int round = 0; round < n; round++) {
                long since = Harness.now();
                for (int index = 0; index < starts.length; index++) {
                    postStamp(pool, starts, index, since, 3 * Harness.MILLISECOND);
                }
                Harness.sleep(8 * Harness.MILLISECOND);
                Ticks.await(starts.length);
                slowest[round] = Arrays.stream(starts).max().orElseThrow();
            }
            return Harness.latencies(slowest);
        });
    }

    /** Occupies every worker until the latch that it returns is counted down. */
    static CountDownLatch holdWorkers(Executor pool) {
        CountDownLatch release = new CountDownLatch(1);
        for (int worker = Harness.parameter("threads"); worker > 0; worker--) {
            pool.execute(() -> {
                Ticks.tick();
                Harness.block(release::await);
            });
            Ticks.await(1);
        }
        return release;
    }

    static void memory(Executor pool) {
        Harness.serve(n -> {
            CountDownLatch release = holdWorkers(pool);
            double before = Harness.liveBytes();
            for (int index = 0; index < n; index++) {
                pool.execute(Ticks.TICK);
            }
            double queued = Harness.liveBytes() - before;
            release.countDown();
            Ticks.await(n);
            return "bytes=" + queued / n + " kept=" + (Harness.liveBytes() - before);
        });
    }

    static void cold(Supplier<ExecutorService> newPool) {
        int batch = Harness.parameter("batch");
        Harness.serve(n -> {
            AtomicLong ran = new AtomicLong();
            long start = Harness.now();
            for (int round = 0; round < n; round++) {
                ExecutorService pool = newPool.get();
                for (int index = 0; index < batch; index++) {
                    pool.execute(ran::incrementAndGet);
                }
                pool.shutdown();
                Harness.block(() -> pool.awaitTermination(1, TimeUnit.DAYS));
            }
            long elapsed = Harness.now() - start;
            Harness.require(ran.get() == (long) n * batch, "a task did not run exactly once");
            return Harness.cost(elapsed, n);
        });
    }
}
