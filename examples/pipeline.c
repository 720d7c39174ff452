/* pipeline [FILE > FILE.gz]: an ordered parallel gzip in bounded memory.
 *
 * The reader submits each block to a pool and puts it in a queue. The writer takes blocks from the
 * queue and waits for each one's future, so the output keeps its order whichever finishes first.
 * The queue's capacity bounds the memory. Each block is a gzip member, which gunzip concatenates.
 *
 * With no argument it compresses text of its own and checks the result.
 */
#include "check.h"

#include <crew/queue.h>

#include <unistd.h>
#include <zlib.h>

enum {
    BLOCK_SIZE = 512 * 1024,
    GZIP_FORMAT = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    SAMPLE_LINES = 300000
};

typedef struct block {
    crew_future *packing;
    size_t plain_size, packed_size;
    unsigned char plain[BLOCK_SIZE];
    unsigned char packed[BLOCK_SIZE + BLOCK_SIZE / 64]; /* random bytes grow a little */
} block;

typedef struct writer {
    crew_queue *in_order;
    FILE *output;
} writer;

static void require_io(bool succeeded, const char *action)
{
    if (!succeeded) {
        perror(action);
        exit(EXIT_FAILURE);
    }
}

static int pack(void *arg)
{
    block *part = arg;
    z_stream stream = {.next_in = part->plain,
                       .avail_in = part->plain_size,
                       .next_out = part->packed,
                       .avail_out = sizeof part->packed};
    int error = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_FORMAT, MEMORY_LEVEL,
                             Z_DEFAULT_STRATEGY);
    if (error != Z_OK)
        return error;
    error = deflate(&stream, Z_FINISH) == Z_STREAM_END ? Z_OK : Z_BUF_ERROR;
    part->packed_size = stream.total_out;
    deflateEnd(&stream);
    return error;
}

static void write_blocks(void *arg)
{
    const writer *to = arg;
    void *item;
    while (crew_queue_take(to->in_order, CREW_FOREVER, &item) == CREW_OK) {
        block *part = item;
        crew_outcome outcome;
        check(crew_future_wait(part->packing, CREW_FOREVER, &outcome));
        require(outcome.ending == CREW_TASK_SUCCEEDED, zError(outcome.code));
        require_io(fwrite(part->packed, part->packed_size, 1, to->output) == 1, "cannot write");
        crew_future_release(part->packing);
        free(part);
    }
    require_io(fflush(to->output) == 0, "cannot write");
}

static void gzip(FILE *input, FILE *output)
{
    crew_config per_cpu = crew_fixed(0), single = crew_single();
    crew_executor *packers, *writing;
    writer to = {.output = output};
    check(crew_create(&per_cpu, &packers));
    check(crew_create(&single, &writing));
    check(crew_queue_create((size_t)per_cpu.max_threads * 2, &to.in_order));
    check(crew_post(writing, write_blocks, &to));

    do {
        block *part = malloc(sizeof *part);
        require(part != NULL, "out of memory");
        part->plain_size = fread(part->plain, 1, BLOCK_SIZE, input);
        require_io(!ferror(input), "cannot read the input");
        check(crew_submit(packers, &(crew_task){.call = pack, .arg = part}, &part->packing));
        check(crew_queue_put(to.in_order, part, CREW_FOREVER));
    } while (!feof(input));

    check(crew_queue_close(to.in_order));
    check(crew_destroy(writing));
    check(crew_destroy(packers));
    crew_queue_destroy(to.in_order);
}

static void check_round_trip(void)
{
    FILE *plain = tmpfile(), *packed = tmpfile();
    require_io(plain && packed, "cannot create a temporary file");
    for (int i = 0; i < SAMPLE_LINES; i++)
        fprintf(plain, "line %d of the sample\n", i);
    rewind(plain);
    gzip(plain, packed);
    printf("packed %ld bytes into %ld\n", ftell(plain), ftell(packed));

    rewind(plain);
    rewind(packed);
    gzFile unpacked = gzdopen(dup(fileno(packed)), "rb");
    require_io(unpacked != NULL, "cannot read the result");
    int byte;
    do {
        byte = getc(plain);
        require(gzgetc(unpacked) == byte, "the result does not unpack to the input");
    } while (byte != EOF);
    gzclose(unpacked);
    fclose(packed);
    fclose(plain);
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        check_round_trip();
        return EXIT_SUCCESS;
    }
    if (argc > 2 || isatty(STDOUT_FILENO)) {
        fputs("usage: pipeline [FILE > FILE.gz]\n", stderr);
        return 2;
    }
    FILE *input = fopen(argv[1], "rb");
    require_io(input != NULL, "cannot open the input");
    gzip(input, stdout);
    fclose(input);
    return EXIT_SUCCESS;
}
