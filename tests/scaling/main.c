/* Prints the transfers for each task of each workload, or checks them against their limits. */
#include "simulation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, SEEDS = 3 };

static const char usage[] =
    "usage: scaling [-c | -s] [WORKLOAD]\n"
    "       scaling ramps\n"
    "Prints the cache line transfers for each task, and those of the busiest line alone.\n"
    "  -c  fail if 64 threads take more transfers than the workload's limit\n"
    "  -s  print where they happen; addr2line -fipe " SUBJECT_FILE_NAME " explains the addresses\n"
    "With ramps, it prints and checks how long a sleeping pool takes to use all its threads.\n";

typedef struct trial {
    const workload *played;
    unsigned threads;
    size_t tasks;
} trial;

static void play_trial(void *arg)
{
    trial *self = arg;
    self->tasks = play_workload(self->played, self->threads);
}

/* Returns how many tasks there were. */
static size_t run_trial(const workload *played, unsigned threads, uint64_t seed)
{
    trial self = {played, threads, 0};
    simulate(play_trial, &self, threads, seed);
    return self.tasks;
}

typedef struct task_cost {
    double transfers, of_busiest_line;
} task_cost;

static task_cost mean_cost(const workload *played, unsigned threads)
{
    task_cost mean = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        double tasks = (double)run_trial(played, threads, seed);
        mean.transfers += (double)counted_traffic().transfers / tasks / SEEDS;
        mean.of_busiest_line += (double)counted_traffic().of_busiest_line / tasks / SEEDS;
    }
    return mean;
}

static const unsigned thread_counts[] = {2, 8, MOST_THREADS};

static void print_row(const workload *played)
{
    printf("| `%s` |", played->name);
    for (size_t i = 0; i < sizeof thread_counts / sizeof *thread_counts; i++) {
        task_cost cost = mean_cost(played, thread_counts[i]);
        printf(" %.1f (%.1f) |", cost.transfers, cost.of_busiest_line);
    }
    printf("\n");
}

static bool is_within_its_limit(const workload *played)
{
    double transfers = mean_cost(played, MOST_THREADS).transfers;
    printf("%s: %.1f transfers for each task, and the limit is %.1f\n", played->name, transfers,
           played->most_transfers);
    return transfers > 0 && transfers <= played->most_transfers;
}

typedef struct ramp_trial {
    const ramp *played;
    unsigned threads;
    double microseconds;
} ramp_trial;

static void play_ramp_trial(void *arg)
{
    ramp_trial *self = arg;
    self->microseconds += (double)play_ramp(self->played, self->threads) / CREW_MICROSECOND / SEEDS;
}

/* Returns whether each is within its limit. */
static bool print_ramps(void)
{
    bool passes = true;
    printf("| Until the last starts | 2 threads | 8 threads | 64 threads |\n|---|---|---|---|\n");
    for (const ramp *each = ramps; each < ramps + ramp_count; each++) {
        printf("| `%s` |", each->name);
        for (size_t i = 0; i < sizeof thread_counts / sizeof *thread_counts; i++) {
            ramp_trial self = {each, thread_counts[i], 0};
            for (uint64_t seed = 1; seed <= SEEDS; seed++)
                simulate(play_ramp_trial, &self, self.threads, seed);
            printf(" %.0f µs |", self.microseconds);
            passes &= self.microseconds > 0 && self.microseconds <= each->most_microseconds;
        }
        printf("\n");
    }
    return passes;
}

int main(int argc, char **argv)
{
    int mode = getopt(argc, argv, "cs");
    const char *name = optind < argc ? argv[optind] : NULL;
    if (name && strcmp(name, "ramps") == 0)
        return print_ramps() ? EXIT_SUCCESS : EXIT_FAILURE;
    const workload *first = workloads;
    const workload *end = workloads + workload_count;
    while (name && first < end && strcmp(name, first->name) != 0)
        first++;
    if (mode == '?' || argc > optind + 1 || first == end) {
        (void)fputs(usage, stderr);
        return EXIT_USAGE;
    }
    if (mode == -1)
        printf("| Workload | 2 threads | 8 threads | 64 threads |\n|---|---|---|---|\n");
    bool passes = true;
    for (const workload *each = first; each < (name ? first + 1 : end); each++) {
        if (mode == -1)
            print_row(each);
        else if (mode == 's')
            print_sites(run_trial(each, MOST_THREADS, 1));
        else
            passes &= is_within_its_limit(each);
    }
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}
