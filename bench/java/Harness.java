import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;

/** The driver's protocol and the clocks, as in native/harness.hpp. */
final class Harness {
    static final long MILLISECOND = 1_000_000;

    private static final Map<String, Integer> PARAMETERS = new HashMap<>();

    private Harness() {}

    static void define(String argument) {
        String[] parts = argument.split("=");
        PARAMETERS.put(parts[0], Integer.valueOf(parts[1]));
    }

    static int parameter(String name) {
        require(PARAMETERS.containsKey(name), "missing argument " + name + "=NUMBER");
        return PARAMETERS.get(name);
    }

    /** Answers each request for a run of n operations with the report that run returns. */
    static void serve(IntFunction<String> run) {
        Scanner requests = new Scanner(System.in);
        while (requests.hasNextInt()) {
            System.out.println(run.apply(requests.nextInt()));
        }
    }

    static String cost(long elapsed, long operations) {
        return "ns=" + (double) elapsed / operations;
    }

    static String latencies(long[] samples) {
        Arrays.sort(samples);
        return "p50=" + samples[samples.length / 2] + " p99=" + samples[samples.length * 99 / 100];
    }

    static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalStateException(problem);
        }
    }

    static long now() {
        return System.nanoTime();
    }

    /** Leaves out the collector and the compiler: the process's own clock is too coarse in Java. */
    static long threadsCpu() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        return Arrays.stream(threads.getAllThreadIds()).map(threads::getThreadCpuTime).sum();
    }

    static void sleep(long duration) {
        long end = now() + duration;
        for (long left = duration; left > 0; left = end - now()) {
            LockSupport.parkNanos(left);
        }
    }

    static double liveBytes() {
        System.gc();
        return ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getCollectionUsage() != null)
            .mapToLong(pool -> pool.getCollectionUsage().getUsed())
            .sum();
    }

    static long scatter(long index, long range) {
        return index * 2654435761L % range;
    }

    /** Code that blocks, and so declares exceptions that nothing here can cause. */
    interface Blocking {
        void run() throws Exception;
    }

    static void block(Blocking body) {
        try {
            body.run();
        } catch (Exception problem) {
            throw new IllegalStateException(problem);
        }
    }

    /** Calls body on this many threads at once, and returns the time at which they set off. */
    static long inParallel(int threads, IntConsumer body) {
        AtomicInteger ready = new AtomicInteger(1);
        AtomicBoolean go = new AtomicBoolean();
        Thread[] others = new Thread[threads - 1];
        Arrays.setAll(others, index -> new Thread(() -> {
            ready.incrementAndGet();
            while (!go.get()) {
                Thread.yield();
            }
            body.accept(index + 1);
        }));
        Arrays.stream(others).forEach(Thread::start);
        while (ready.get() < threads) {
            Thread.yield();
        }
        long start = now();
        go.set(true);
        body.accept(0);
        Arrays.stream(others).forEach(other -> block(other::join));
        return start;
    }
}
