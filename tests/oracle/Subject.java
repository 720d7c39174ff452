import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** A ThreadPoolExecutor whose tasks wait to be released, and which can tell when it is at rest. */
final class Subject extends ThreadPoolExecutor {
    static final int UNBOUNDED = -1;

    /** In the order of crew_overflow, from CREW_OVERFLOW_FAIL. */
    static final List<RejectedExecutionHandler> POLICIES = List.of(new AbortPolicy(),
            new CallerRunsPolicy(), new DiscardPolicy(), new DiscardOldestPolicy());

    private final Thread script = Thread.currentThread();
    private final List<Thread> threads = new CopyOnWriteArrayList<>();
    private final List<Job> jobs = new ArrayList<>(); // by label
    private final AtomicInteger beforeHooks = new AtomicInteger();
    private final AtomicInteger afterHooks = new AtomicInteger();
    private final AtomicInteger terminatedHooks = new AtomicInteger();

    /** A task. Its fate is one of the letters that replay.c lists. */
    private final class Job implements Runnable {
        private final CountDownLatch released = new CountDownLatch(1);
        private final FutureTask<Void> future = new FutureTask<>(this::await, null);
        private volatile char fate = 'q';
        private volatile boolean dies;

        private void await() {
            if (Thread.currentThread() == script) {
                fate = 'C';
                return;
            }
            fate = 'r';
            try {
                released.await();
                fate = dies ? 'k' : 'f';
            } catch (InterruptedException stop) {
                fate = 'i';
            }
        }

        @Override
        public void run() {
            future.run();
            if (dies) {
                throw new IllegalStateException("this ends the thread");
            }
        }
    }

    Subject(int core, int max, int capacity) {
        super(core, max, 1, TimeUnit.HOURS, makeQueue(capacity));
        setThreadFactory(body -> {
            Thread thread = new Thread(body);
            thread.setDaemon(true);
            thread.setUncaughtExceptionHandler((dead, cause) -> { });
            threads.add(thread);
            return thread;
        });
    }

    private static BlockingQueue<Runnable> makeQueue(int capacity) {
        if (capacity == UNBOUNDED) {
            return new LinkedBlockingQueue<>();
        }
        return capacity == 0 ? new SynchronousQueue<>() : new ArrayBlockingQueue<>(capacity);
    }

    @Override
    protected void beforeExecute(Thread thread, Runnable job) {
        beforeHooks.incrementAndGet();
    }

    @Override
    protected void afterExecute(Runnable job, Throwable failure) {
        afterHooks.incrementAndGet();
    }

    @Override
    protected void terminated() {
        terminatedHooks.incrementAndGet();
    }

    /** Installs one of the JDK's handlers, and notes which task it drops, as Java does not say. */
    void setPolicy(int number) {
        RejectedExecutionHandler policy = POLICIES.get(number);
        setRejectedExecutionHandler((job, pool) -> {
            if (isShutdown() || policy instanceof AbortPolicy) {
                ((Job) job).fate = '-';
            } else if (policy instanceof DiscardPolicy) {
                ((Job) job).fate = 'd';
            } else if (policy instanceof DiscardOldestPolicy) {
                ((Job) getQueue().element()).fate = 'd';
            }
            policy.rejectedExecution(job, pool);
        });
    }

    String submitJob() {
        Job job = new Job();
        jobs.add(job);
        try {
            execute(job);
        } catch (RejectedExecutionException refusal) {
            return isShutdown() ? "shut_down" : "full";
        }
        awaitRest();
        if (job.fate == 'r') {
            relabelAsIfOldestHadStarted(job);
        }
        return job.fate == '-' ? "shut_down" : "ok";
    }

    /** Java gives a new thread the newcomer, and crew the oldest task. Tasks are all alike. */
    private void relabelAsIfOldestHadStarted(Job newcomer) {
        Object[] overtaken = getQueue().toArray();
        for (int i = overtaken.length - 1; i >= 0; i--) {
            Collections.swap(jobs, jobs.indexOf(newcomer), jobs.indexOf(overtaken[i]));
        }
    }

    /** The label of a queued or running task, or -1. */
    int pickUnfinished(Random random) {
        List<Job> unfinished = jobs.stream().filter(j -> j.fate == 'q' || j.fate == 'r').toList();
        return unfinished.isEmpty() ? -1
                : jobs.indexOf(unfinished.get(random.nextInt(unfinished.size())));
    }

    boolean isRunning(int label) {
        return jobs.get(label).fate == 'r';
    }

    void release(int label, boolean dies) {
        Job job = jobs.get(label);
        job.dies = dies;
        job.released.countDown();
    }

    /** crew_future_cancel is Java's cancel and remove in one. */
    void cancel(int label) {
        Job job = jobs.get(label);
        job.future.cancel(true);
        if (remove(job)) {
            job.fate = 'c';
        }
    }

    void cancelEverything() {
        shutdownNow().forEach(job -> ((Job) job).fate = 'c');
    }

    /** Shortening the keep-alive restarts the idle threads' waits, so they expire at once. */
    void letKeepAlivePass() {
        setKeepAliveTime(1, TimeUnit.NANOSECONDS);
        awaitRest();
        setKeepAliveTime(1, TimeUnit.HOURS);
    }

    /**
     * A thread that has been woken still reads as parked until it runs, so its state proves
     * nothing until the tasks and the queue agree that nobody has a reason to wake.
     */
    private boolean seemsAtRest(List<Thread> alive) {
        boolean expiring = getKeepAliveTime(TimeUnit.HOURS) == 0;
        for (Thread thread : alive) {
            Thread.State state = thread.isInterrupted() ? Thread.State.RUNNABLE : thread.getState();
            if (state != Thread.State.WAITING && (state != Thread.State.TIMED_WAITING || expiring)
                    || waitsForALock(thread)) {
                return false;
            }
        }
        int running = 0;
        for (Job job : jobs) {
            char fate = job.fate;
            if (fate == 'q' && !getQueue().contains(job)
                    || fate == 'r' && job.released.getCount() == 0) {
                return false;
            }
            running += fate == 'r' ? 1 : 0;
        }
        return getActiveCount() == running && getPoolSize() == alive.size()
                && (running == alive.size() || getQueue().isEmpty());
    }

    private static boolean waitsForALock(Thread thread) {
        Object blocker = LockSupport.getBlocker(thread);
        return blocker == null || blocker.getClass().getName().contains("ReentrantLock");
    }

    private List<Thread> aliveThreads() {
        return threads.stream().filter(Thread::isAlive).toList();
    }

    /** One look is no snapshot: a thread may wake another that the look has passed. */
    private void awaitRest() {
        long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
        for (int looks = 0; looks < 2;) {
            int made = threads.size();
            List<Thread> alive = aliveThreads();
            if (seemsAtRest(alive) && alive.equals(aliveThreads()) && made == threads.size()) {
                looks++;
            } else if (System.nanoTime() - deadline < 0) {
                looks = 0;
                LockSupport.parkNanos(10_000);
            } else {
                throw new IllegalStateException("never came to rest: " + this);
            }
        }
    }

    String describeAtRest() {
        awaitRest();
        StringBuilder fates = new StringBuilder();
        jobs.forEach(job -> fates.append(job.fate));
        return (isTerminated() ? "terminated" : isShutdown() ? "shut_down" : "running")
                + " threads=" + getPoolSize() + " largest=" + getLargestPoolSize()
                + " active=" + getActiveCount() + " queued=" + getQueue().size()
                + " completed=" + getCompletedTaskCount()
                + " hooks=" + beforeHooks + "," + afterHooks + "," + terminatedHooks
                + " tasks=" + fates;
    }
}
