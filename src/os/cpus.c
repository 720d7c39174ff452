/* How many CPUs the process can use: its affinity, and the quotas of its cgroup and those above. */
#include "os/os.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 4096 };

unsigned crew_os_affinity_count(void)
{
    cpu_set_t set[CREW_OS_MAX_CPUS / CPU_SETSIZE];
    long count = sched_getaffinity(0, sizeof set, set) == 0 ? CPU_COUNT_S(sizeof set, set)
                                                            : sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)crew_max(count, 1);
}

/* musl's sysconf counts only the caller's affinity, so the kernel's own list is read instead. */
unsigned crew_os_cpu_limit(void)
{
    unsigned limit = CREW_OS_MAX_CPUS;
    int shield = crew_os_shield();
    FILE *file = fopen("/sys/devices/system/cpu/possible", "re");
    if (file) {
        char list[PATH_SIZE];
        char *rest = fgets(list, sizeof list, file); /* ascending, such as 0-3,8-11 */
        for (const char *number; (number = strsep(&rest, ",-"));)
            limit = (unsigned)strtoul(number, NULL, 10) + 1;
        (void)fclose(file);
    }
    crew_os_unshield(shield);
    return crew_min(limit, CREW_OS_MAX_CPUS);
}

static FILE *open_below(const char *folder, const char *name)
{
    char path[PATH_SIZE];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < PATH_SIZE ? fopen(path, "re") : NULL;
}

/* The number in the given column of a one-line file, or 0 for "max", garbage or no such file. */
static long long read_number(const char *folder, const char *name, int column)
{
    FILE *file = open_below(folder, name);
    if (!file)
        return 0;
    char line[64];
    char *next = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long number = 0;
    for (int i = 0; next && i <= column; i++)
        number = strtoll(next, &next, 10);
    return number;
}

static unsigned apply_folder_quota(const char *folder, bool unified, unsigned cpus)
{
    long long quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long long period = read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    if (quota <= 0 || period <= 0)
        return cpus;
    return (unsigned)crew_min((quota - 1) / period + 1, (long long)cpus);
}

static bool lists_cpu_controller(char *list)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, "cpu") == 0)
            return true;
    return false;
}

/* Lines of /proc/self/cgroup read id:controllers:path. The unified hierarchy lists none. */
static bool find_own_cgroup(const char *root, bool unified, char cgroup[PATH_SIZE])
{
    FILE *file = open_below(root, "proc/self/cgroup");
    if (!file)
        return false;
    char line[PATH_SIZE];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (unified ? !*controllers : lists_cpu_controller(controllers));
        if (found)
            (void)snprintf(cgroup, PATH_SIZE, "%s", strsep(&rest, "\n"));
    }
    (void)fclose(file);
    return found;
}

/* The kernel writes a space, tab, newline or backslash in a mount's path as \ooo. */
static char *unescape_mount_path(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* A mount shows the part of a hierarchy at and below `top`, in the folder `mount_point`. */
static unsigned apply_hierarchy_quota(const char *root, bool unified, const char *top,
                                      const char *mount_point, unsigned cpus)
{
    char cgroup[PATH_SIZE];
    size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (!find_own_cgroup(root, unified, cgroup) || strncmp(cgroup, top, hidden) != 0 ||
        (cgroup[hidden] != '/' && cgroup[hidden] != '\0'))
        return cpus;

    char folder[PATH_SIZE];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, cgroup + hidden) >= PATH_SIZE)
        return cpus;
    char *below_mount = folder + strlen(root) + strlen(mount_point);
    for (;;) {
        cpus = apply_folder_quota(folder, unified, cpus);
        char *last_slash = strrchr(below_mount, '/');
        if (!last_slash)
            return cpus;
        *last_slash = '\0';
    }
}

/* Lines of mountinfo read: id parent device top mount-point options... - type source options. */
static unsigned apply_mount_quota(const char *root, char *line, unsigned cpus)
{
    char *filesystem = strstr(line, " - ");
    if (!filesystem)
        return cpus;
    filesystem += strlen(" - ");
    const char *type = strsep(&filesystem, " ");
    strsep(&filesystem, " ");
    char *options = strsep(&filesystem, " \n");
    bool unified = strcmp(type, "cgroup2") == 0;
    if (!unified && (strcmp(type, "cgroup") != 0 || !lists_cpu_controller(options)))
        return cpus;

    char *fields[5];
    for (int i = 0; i < 5; i++)
        fields[i] = strsep(&line, " ");
    if (!fields[4])
        return cpus;
    return apply_hierarchy_quota(root, unified, unescape_mount_path(fields[3]),
                                 unescape_mount_path(fields[4]), cpus);
}

unsigned crew_os_apply_quota(const char *root, unsigned cpus)
{
    int shield = crew_os_shield();
    FILE *mounts = open_below(root, "proc/self/mountinfo");
    if (mounts) {
        char line[PATH_SIZE];
        while (fgets(line, sizeof line, mounts))
            cpus = apply_mount_quota(root, line, cpus);
        (void)fclose(mounts);
    }
    crew_os_unshield(shield);
    return cpus;
}
