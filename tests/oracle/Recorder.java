import java.util.Random;
import java.util.concurrent.TimeUnit;

/**
 * Plays seeded scripts on the JDK's ThreadPoolExecutor and prints what it does, for replay.c.
 *
 * <p>Usage: Recorder FIRST_SEED COUNT. Each line is "COMMAND NUMBERS... -> ANSWER STATE".
 *
 * <p>The scripts stay clear of the places where crew differs on purpose, each marked below. One
 * more difference, which task a new thread takes, is undone by {@link Subject}.
 */
public final class Recorder {
    private static final int STEPS = 60;
    private static final int MOST_THREADS = 5;

    private final Random random;
    private final Subject subject;
    private final int capacity;
    private boolean idledLong; // some thread may have been idle for a whole keep-alive

    private Recorder(long seed) {
        random = new Random(new Random(seed).nextLong()); // near seeds give near first draws
        capacity = random.nextInt(6) - 1;
        int core = random.nextInt(4);
        // crew refuses a maximum that an unbounded queue would keep out of reach.
        int max = Math.max(core, 1) + (capacity == Subject.UNBOUNDED ? 0 : random.nextInt(3));
        subject = new Subject(core, max, capacity);
        report("create " + seed + " " + core + " " + max + " " + capacity, "ok");
    }

    public static void main(String[] arguments) throws InterruptedException {
        long first = Long.parseLong(arguments[0]);
        for (long seed = first; seed < first + Long.parseLong(arguments[1]); seed++) {
            new Recorder(seed).play();
        }
    }

    private void report(String command, String answer) {
        System.out.println(command + " -> " + answer + " " + subject.describeAtRest());
        idledLong &= subject.getPoolSize() > subject.getActiveCount();
    }

    private void perform(String command, Runnable action) {
        String answer = "ok";
        try {
            action.run();
        } catch (IllegalArgumentException refusal) {
            answer = "invalid";
        }
        report(command, answer);
    }

    private void play() throws InterruptedException {
        choosePolicy();
        for (int step = 0; step < STEPS; step++) {
            int choice = random.nextInt(100);
            if (choice < 45) {
                submit();
            } else if (choice < 75) {
                endATask();
            } else if (choice < 96 || step < STEPS / 2) {
                retune();
            } else if (choice < 99) {
                perform("shutdown", subject::shutdown);
            } else {
                perform("shutdown_now", subject::cancelEverything);
            }
        }
        perform("shutdown_now", subject::cancelEverything);
        if (!subject.awaitTermination(1, TimeUnit.MINUTES)) {
            throw new IllegalStateException("the pool did not terminate");
        }
    }

    private void submit() {
        // In crew, threads above a lowered maximum count against the queue's room.
        if (subject.getPoolSize() <= subject.getMaximumPoolSize()) {
            report("submit", subject.submitJob());
        }
    }

    private void endATask() {
        int label = subject.pickUnfinished(random);
        if (label < 0) {
            return;
        }
        if (!subject.isRunning(label) || random.nextInt(6) == 0) {
            perform("cancel " + label, () -> subject.cancel(label));
        } else {
            boolean dies = random.nextInt(4) == 0;
            perform((dies ? "kill " : "finish ") + label, () -> subject.release(label, dies));
        }
    }

    private void choosePolicy() {
        // Java's discard-oldest, the last policy, overflows the stack if there is no queue.
        int policy = random.nextInt(Subject.POLICIES.size() - (capacity == 0 ? 1 : 0));
        perform("policy " + policy, () -> subject.setPolicy(policy));
    }

    private void retune() {
        int size = random.nextInt(MOST_THREADS + 1);
        switch (random.nextInt(capacity == Subject.UNBOUNDED ? 4 : 8)) {
            case 0 -> choosePolicy();
            case 1 -> letKeepAlivePass();
            case 2 -> setCoreTimesOut(size % 2);
            case 3 -> prestart();
            case 4, 5 -> setCore(size);
            default -> setMax(size);
        }
    }

    private void letKeepAlivePass() {
        idledLong = true;
        perform("keep_alive_passes", subject::letKeepAlivePass);
    }

    // Here and in setCore: when a thread becomes surplus, Java forgets how long it has been idle.
    private void setCoreTimesOut(int on) {
        if (on == 0 || !idledLong) {
            perform("core_times_out " + on, () -> subject.allowCoreThreadTimeOut(on == 1));
        }
    }

    private void setCore(int size) {
        if (size >= subject.getCorePoolSize() || !idledLong) {
            perform("core " + size, () -> subject.setCorePoolSize(size));
        }
    }

    // Raising crew's maximum serves a full queue at once.
    private void setMax(int size) {
        if (size <= subject.getMaximumPoolSize() || subject.getQueue().isEmpty()
                || subject.getQueue().remainingCapacity() > 0) {
            perform("max " + size, () -> subject.setMaximumPoolSize(size));
        }
    }

    // crew refuses this after a shutdown.
    private void prestart() {
        if (!subject.isShutdown()) {
            perform("prestart", subject::prestartAllCoreThreads);
        }
    }
}
