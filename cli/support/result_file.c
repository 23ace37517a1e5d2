#include "support/result_file.h"

#include <sys/stat.h>

#include "base/text.h"

struct pmuscope_error *result_file_open(struct result_file *output, const char *path,
                                        const char *input)
{
    *output = (struct result_file){.stream = stdout};
    if (!path || text_equal(path, "-"))
        return NULL;
    struct stat old, read;
    bool exists = stat(path, &old) == 0;
    if (exists && input && stat(input, &read) == 0 && old.st_dev == read.st_dev &&
        old.st_ino == read.st_ino)
        return error_new(EINVAL, "the output %s is the recording itself", path);
    TRY_ALLOC(output->path = strdup(path));
    /* A device, a FIFO or a link is written through, not replaced. */
    if (lstat(path, &old) < 0 || S_ISREG(old.st_mode))
        TRY_ALLOC(output->temporary_path = text_format("%s.%d.partial", path, getpid()));
    output->stream =
        output->temporary_path ? fopen(output->temporary_path, "wxe") : fopen(path, "we");
    return output->stream ? NULL : error_from_errno("cannot write %s", path);
}

struct pmuscope_error *result_file_finish(struct result_file *output)
{
    if (!output->path)
        return NULL;
    bool failed = ferror(output->stream);
    if (fclose(TAKE(output->stream)) != 0 || failed ||
        (output->temporary_path && rename(output->temporary_path, output->path) < 0))
        return error_from_errno("cannot write %s", output->path);
    free(TAKE(output->temporary_path));
    return NULL;
}

void result_file_abandon(struct result_file *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary_path)
        unlink(output->temporary_path);
    free(output->temporary_path);
    free(output->path);
}
