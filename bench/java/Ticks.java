import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.atomic.AtomicLongArray;

/** The tiny task. Its counter is a field of the thread, which is cheaper than a ThreadLocal. */
final class Ticks {
    static final Runnable TICK = Ticks::tick;

    /** The count sits in the middle of an array, on a cache line of its own. */
    private static final int PADDING = 16;
    private static final long POLL_INTERVAL = 100_000;
    private static final Queue<AtomicLongArray> COUNTERS = new ConcurrentLinkedQueue<>();
    private static final AtomicLongArray MAIN_COUNTER = newCounter();
    private static long awaited;

    private Ticks() {}

    static final class Worker extends Thread {
        private final AtomicLongArray counter = newCounter();

        Worker(Runnable body) {
            super(body);
        }
    }

    static final class ForkJoinWorker extends ForkJoinWorkerThread {
        private final AtomicLongArray counter = newCounter();

        ForkJoinWorker(ForkJoinPool pool) {
            super(pool);
        }
    }

    private static AtomicLongArray newCounter() {
        AtomicLongArray counter = new AtomicLongArray(2 * PADDING);
        COUNTERS.add(counter);
        return counter;
    }

    static void tick() {
        Thread thread = Thread.currentThread();
        AtomicLongArray counter = MAIN_COUNTER;
        if (thread instanceof ForkJoinWorker worker) {
            counter = worker.counter;
        } else if (thread instanceof Worker worker) {
            counter = worker.counter;
        }
        counter.setRelease(PADDING, counter.getPlain(PADDING) + 1);
    }

    private static long total() {
        long total = 0;
        for (AtomicLongArray counter : COUNTERS) {
            total += counter.getAcquire(PADDING);
        }
        return total;
    }

    /** Sleeps until tick has run this many more times, and fails if it ran more often. */
    static void await(long count) {
        awaited += count;
        while (total() < awaited) {
            Harness.sleep(POLL_INTERVAL);
        }
        Harness.require(total() == awaited, "more tasks ran than should have");
    }
}
