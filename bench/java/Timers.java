import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** The workloads of native/timer_workloads.hpp. */
final class Timers {
    private final ScheduledThreadPoolExecutor pool =
        new ScheduledThreadPoolExecutor(Harness.parameter("threads"), Ticks.Worker::new);
    private final Semaphore rang = new Semaphore(0);
    private long rangAt;
    private long allowance = 250;

    Timers() {
        // Otherwise a cancelled timer stays in the heap until it is due.
        pool.setRemoveOnCancelPolicy(true);
    }

    private Future<?> startDistant(long index) {
        return pool.schedule(Ticks.TICK, 10_000 + Harness.scatter(index, 60_000),
            TimeUnit.MILLISECONDS);
    }

    private static void cancel(Future<?> timer) {
        Harness.require(timer.cancel(false), "a timer was not cancelled");
    }

    private Future<?>[] startAll(int first, int count) {
        Future<?>[] timers = new Future<?>[count];
        for (int timer = 0; timer < count; timer++) {
            timers[timer] = startDistant(first + timer);
        }
        return timers;
    }

    private static void cancelAll(Future<?>[] timers) {
        for (Future<?> timer : timers) {
            cancel(timer);
        }
    }

    void scheduleAndCancel() {
        int producers = Harness.parameter("producers");
        Harness.serve(n -> {
            int each = n / producers;
            long start = Harness.inParallel(producers,
                producer -> cancelAll(startAll(producer * each, each)));
            return Harness.cost(Harness.now() - start, (long) each * producers);
        });
    }

    void reschedule() {
        Harness.serve(n -> {
            Future<?>[] timers = startAll(0, n);
            long start = Harness.now();
            for (int timer = 0; timer < n; timer++) {
                cancel(timers[timer]);
                timers[timer] = startDistant(n + 7L * timer);
            }
            long elapsed = Harness.now() - start;
            cancelAll(timers);
            return Harness.cost(elapsed, n);
        });
    }

    void fire() {
        Harness.serve(n -> {
            for (;; allowance *= 2) {
                long due = Harness.now() + 10 * Harness.MILLISECOND + n * allowance;
                for (int timer = 0; timer < n; timer++) {
                    long delay = due + Harness.scatter(timer, Harness.MILLISECOND) - Harness.now();
                    pool.schedule(Ticks.TICK, delay, TimeUnit.NANOSECONDS);
                }
                long spare = due - Harness.now();
                Harness.sleep(spare);
                Ticks.await(n);
                if (spare > 0) {
                    return Harness.cost(Harness.now() - due, n);
                }
            }
        });
    }

    private void ring() {
        rangAt = Harness.now();
        rang.release();
    }

    private String timeDelays(int n, long delay) {
        long[] errors = new long[n];
        for (int index = 0; index < n; index++) {
            long due = Harness.now() + delay;
            pool.schedule(this::ring, delay, TimeUnit.NANOSECONDS);
            rang.acquireUninterruptibly();
            errors[index] = Math.abs(rangAt - due);
        }
        return Harness.latencies(errors);
    }

    void lateness() {
        timeDelays(Pools.REHEARSALS, 20_000);
        Harness.serve(n -> timeDelays(n, Harness.MILLISECOND));
    }

    void memory() {
        Harness.serve(n -> {
            double before = Harness.liveBytes();
            Future<?>[] timers = startAll(0, n);
            double pending = Harness.liveBytes() - before;
            cancelAll(timers);
            return "bytes=" + pending / n;
        });
    }
}
