import java.util.Arrays;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveAction;

/** The workloads of native/parallel_workloads.hpp. Only the even loop is compared with Java. */
final class Parallel {
    private Parallel() {}

    @SuppressWarnings("serial")
    private static final class Fibonacci extends RecursiveAction {
        private int number;

        Fibonacci(int number) {
            this.number = number;
        }

        static int of(int index) {
            if (index < 2) {
                return index;
            }
            Fibonacci right = new Fibonacci(index - 2);
            right.fork();
            int left = of(index - 1);
            if (right.tryUnfork()) {
                return left + of(index - 2);
            }
            right.join();
            return left + right.number;
        }

        @Override
        protected void compute() {
            number = of(number);
        }
    }

    static void fork(ForkJoinPool pool) {
        Harness.serve(n -> {
            Fibonacci root = new Fibonacci(2);
            int expected = 1;
            int following = 2;
            for (; expected + following - 1 <= n; root.number++) {
                following += expected;
                expected = following - expected;
            }
            long start = Harness.now();
            pool.invoke(root);
            long elapsed = Harness.now() - start;
            Harness.require(root.number == expected, "wrong Fibonacci number");
            return Harness.cost(elapsed, following - 1);
        });
    }

    @SuppressWarnings("serial")
    private static final class Range extends RecursiveAction {
        private static final float[] VALUES = new float[Harness.parameter("size")];
        private static final int GRAIN = VALUES.length / Harness.parameter("threads");
        private final int begin;
        private final int end;

        Range(int begin, int end) {
            this.begin = begin;
            this.end = end;
        }

        @Override
        protected void compute() {
            if (end - begin > GRAIN) {
                int middle = (begin + end) >>> 1;
                invokeAll(new Range(begin, middle), new Range(middle, end));
                return;
            }
            for (int index = begin; index < end; index++) {
                VALUES[index] += 1;
            }
        }
    }

    static void loop(ForkJoinPool pool) {
        Harness.require(Harness.parameter("skew") == 1, "the Java loop is even");
        Harness.serve(n -> {
            long start = Harness.now();
            pool.submit(() -> {
                for (int round = 0; round < n; round++) {
                    new Range(0, Range.VALUES.length).compute();
                }
            }).join();
            long elapsed = Harness.now() - start;
            for (float value : Range.VALUES) {
                Harness.require(value == n, "an element was not updated once per loop");
            }
            Arrays.fill(Range.VALUES, 0);
            return Harness.cost(elapsed, n);
        });
    }
}
