import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** The JDK's cheapest equivalents of native/peers/crew_features.cpp and queue_workload.hpp. */
final class Features {
    private static volatile boolean circulating;
    private static long lost;

    private Features() {}

    /** What Executors.newFixedThreadPool makes, with a choice of queue. */
    static class Fixed extends ThreadPoolExecutor {
        Fixed(BlockingQueue<Runnable> queue) {
            super(Harness.parameter("threads"), Harness.parameter("threads"), 0, TimeUnit.SECONDS,
                queue, Ticks.Worker::new);
        }

        Fixed() {
            this(new LinkedBlockingQueue<>());
        }
    }

    static void waitForRoom(Runnable task, ThreadPoolExecutor pool) {
        Harness.block(() -> pool.getQueue().put(task));
    }

    /** Stands in for AbortPolicy too, to spare the JDK the cost of an exception. */
    static void discard(Runnable task, ThreadPoolExecutor pool) {
        lost++;
    }

    /** DiscardOldestPolicy, but counting. */
    static void discardOldest(Runnable task, ThreadPoolExecutor pool) {
        if (pool.getQueue().poll() != null) {
            lost++;
        }
        pool.execute(task);
    }

    static void overflow(RejectedExecutionHandler policy) {
        Fixed pool = new Fixed(new ArrayBlockingQueue<>(Harness.parameter("capacity")));
        pool.setRejectedExecutionHandler(policy);
        Harness.serve(n -> {
            lost = 0;
            long start = Harness.now();
            for (int index = 0; index < n; index++) {
                pool.execute(Ticks.TICK);
            }
            Ticks.await(n - lost);
            return Harness.cost(Harness.now() - start, n);
        });
    }

    static void hooks() {
        Fixed pool = new Fixed() {
            @Override
            protected void beforeExecute(Thread thread, Runnable task) {
                Ticks.tick();
            }

            @Override
            protected void afterExecute(Runnable task, Throwable failure) {
                Ticks.tick();
            }
        };
        Pools.timeSubmits(3, index -> pool.execute(Ticks.TICK));
    }

    private record Ranked(int priority) implements Runnable, Comparable<Ranked> {
        @Override
        public void run() {
            Ticks.tick();
        }

        @Override
        public int compareTo(Ranked other) {
            return other.priority - priority;
        }
    }

    static void priorities() {
        Fixed pool = new Fixed(new PriorityBlockingQueue<>());
        Pools.timeSubmits(1, index -> pool.execute(new Ranked(index % 3)));
    }

    static void done() {
        Fixed pool = new Fixed();
        Pools.timeSubmits(2, index -> pool.execute(
            new FutureTask<Void>(Ticks.TICK, null) {
                @Override
                protected void done() {
                    Ticks.tick();
                }
            }));
    }

    /** A latch is cheaper than invokeAll, though it cannot cancel or report a failure. */
    static void groups() {
        Fixed pool = new Fixed();
        int batch = Harness.parameter("batch");
        Pools.timeBatches(() -> {
            CountDownLatch group = new CountDownLatch(batch);
            Runnable member = () -> {
                Ticks.tick();
                group.countDown();
            };
            for (int index = 0; index < batch; index++) {
                pool.execute(member);
            }
            group.await();
        });
    }

    /** One purge frees the places of all the cancelled tasks. A remove for each is quadratic. */
    static void cancel() {
        Fixed pool = new Fixed();
        Harness.serve(n -> {
            CountDownLatch release = Pools.holdWorkers(pool);
            List<Future<?>> futures = new ArrayList<>(n);
            for (int index = 0; index < n; index++) {
                futures.add(pool.submit(Ticks.TICK));
            }
            long start = Harness.now();
            for (Future<?> future : futures.subList(n / 4, n / 4 + n / 2)) {
                Harness.require(future.cancel(false), "a task was not cancelled");
            }
            pool.purge();
            long elapsed = Harness.now() - start;
            release.countDown();
            Ticks.await(n - n / 2);
            return Harness.cost(elapsed, n / 2);
        });
    }

    private record Circulating(Executor pool) implements Runnable {
        @Override
        public void run() {
            if (circulating) {
                pool.execute(this);
            } else {
                Ticks.tick();
            }
        }
    }

    static void stats() {
        Fixed pool = new Fixed();
        int backlog = Harness.parameter("backlog");
        Harness.serve(n -> {
            circulating = true;
            for (int index = 0; index < backlog; index++) {
                pool.execute(new Circulating(pool));
            }
            long start = Harness.now();
            for (int read = 0; read < n; read++) {
                long sum = pool.getPoolSize() + pool.getActiveCount() + pool.getQueue().size()
                    + pool.getCompletedTaskCount();
                Harness.require(sum > 0, "the pool reports nothing");
            }
            long elapsed = Harness.now() - start;
            circulating = false;
            Ticks.await(backlog);
            return Harness.cost(elapsed, n);
        });
    }

    /** Every item is the same object, so that only the queue allocates. */
    static void handOver(BlockingQueue<Integer> queue) {
        int pairs = Harness.parameter("producers");
        Harness.serve(n -> {
            long each = n / pairs;
            Integer item = 1;
            AtomicLong total = new AtomicLong();
            long start = Harness.inParallel(2 * pairs, thread -> Harness.block(() -> {
                long sum = 0;
                for (int index = 0; index < each; index++) {
                    if (thread % 2 == 0) {
                        queue.put(item);
                    } else {
                        sum += queue.take();
                    }
                }
                total.addAndGet(sum);
            }));
            long elapsed = Harness.now() - start;
            Harness.require(total.get() == pairs * each && queue.isEmpty(), "an item was lost");
            return Harness.cost(elapsed, each * pairs);
        });
    }
}
