/* count DIR: a parallel wc over a directory tree.
 *
 * A directory's task submits a task for each entry, so the pool finds its own work and main only
 * waits for it to go idle. Symbolic links and special files below DIR are skipped. A word is a run
 * of bytes other than ASCII white space. Exits with 1 if anything could not be read.
 */
#include "check.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static crew_executor *pool;
static const char *root;
static bool on_terminal;
static atomic_bool incomplete;
static struct {
    _Atomic uint64_t files, lines, words, bytes;
} total;

static void erase_progress(void)
{
    if (on_terminal)
        fputs("\r\033[K", stderr);
}

/* A name may hold escape sequences, so all but printable ASCII is written in octal. */
static void report(const char *path, int error)
{
    flockfile(stderr);
    erase_progress();
    fputs("count: ", stderr);
    for (const unsigned char *byte = (const unsigned char *)path; *byte; byte++)
        fprintf(stderr, isprint(*byte) && *byte != '\\' ? "%c" : "\\%03o", *byte);
    fprintf(stderr, ": %s\n", strerror(error));
    funlockfile(stderr);
    incomplete = true;
}

/* openat for a path of any length: one that the system would refuse is opened in pieces. */
static int open_below(int directory, const char *path, int flags)
{
    if (strnlen(path, PATH_MAX) < PATH_MAX)
        return openat(directory, path, flags);

    int length = PATH_MAX - 1;
    while (length > 0 && path[length] != '/')
        length--;
    char *piece = strndup(path, length);
    int next = piece ? openat(directory, piece, O_RDONLY | O_DIRECTORY) : -1;
    free(piece);
    if (next < 0)
        return -1;
    int file = open_below(next, path + length + strspn(path + length, "/"), flags);
    close(next);
    return file;
}

/* Tasks return an errno value. This runs however one ends, so it is the place to free arg. */
static void finish(void *path, const crew_outcome *outcome)
{
    if (outcome->ending == CREW_TASK_FAILED)
        report(path, outcome->code);
    free(path);
}

static void submit(crew_call_fn *call, char *path)
{
    require(path != NULL, "out of memory");
    check(crew_submit(pool, &(crew_task){.call = call, .arg = path, .done = finish}, NULL));
}

static int count_file(void *path)
{
    /* The flags matter if a link or a FIFO has taken the file's place since it was listed. */
    int file = open_below(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return errno;

    unsigned char buffer[64 * 1024];
    bool after_space = true;
    ssize_t size;
    while ((size = read(file, buffer, sizeof buffer)) > 0) {
        uint64_t lines = 0, words = 0;
        for (ssize_t i = 0; i < size; i++) {
            bool space = isspace(buffer[i]);
            lines += buffer[i] == '\n';
            words += after_space & !space;
            after_space = space;
        }
        total.lines += lines;
        total.words += words;
        total.bytes += size;
    }
    int error = size < 0 ? errno : 0;
    close(file);
    total.files++;
    return error;
}

static char *join(const char *directory, const char *name)
{
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    char *path;
    require(asprintf(&path, "%s%s%s", directory, slash, name) >= 0, "out of memory");
    return path;
}

static int count_directory(void *path)
{
    int links = strcmp(path, root) == 0 ? 0 : O_NOFOLLOW;
    int directory = open_below(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | links);
    if (directory < 0)
        return errno;
    DIR *entries = fdopendir(directory);
    require(entries != NULL, "out of memory");

    const struct dirent *entry;
    for (errno = 0; (entry = readdir(entries)); errno = 0) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *child = join(path, entry->d_name);
        struct stat status;
        if (fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
            report(child, errno);
            free(child);
        } else if (S_ISDIR(status.st_mode)) {
            submit(count_directory, child);
        } else if (S_ISREG(status.st_mode)) {
            submit(count_file, child);
        } else {
            free(child);
        }
    }
    int error = errno;
    closedir(entries);
    return error;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: count DIR\n", stderr);
        return 2;
    }
    root = argv[1];
    on_terminal = isatty(STDERR_FILENO);

    DIR *readable = opendir(root);
    if (!readable) {
        report(root, errno);
        return EXIT_FAILURE;
    }
    closedir(readable);

    crew_duration start = crew_now();
    check(crew_create(NULL, &pool));
    submit(count_directory, strdup(root));

    crew_stats stats;
    do {
        check(crew_get_stats(pool, &stats));
        if (on_terminal)
            fprintf(stderr, "\r%" PRIu64 " files counted, %zu tasks queued\033[K", total.files,
                    stats.queued);
    } while (crew_wait_idle(pool, 50 * CREW_MILLISECOND) == CREW_TIMEOUT);
    erase_progress();
    check(crew_get_stats(pool, &stats));
    check(crew_destroy(pool));

    printf("%" PRIu64 " lines, %" PRIu64 " words, %" PRIu64 " bytes in %" PRIu64 " files\n",
           total.lines, total.words, total.bytes, total.files);
    printf("pool: %zu threads, %" PRIu64 " tasks accepted, %" PRIu64 " succeeded, %" PRIu64
           " failed, %.2f s\n",
           stats.largest_threads, stats.accepted, stats.succeeded, stats.failed,
           (double)(crew_now() - start) / CREW_SECOND);
    return incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
}
