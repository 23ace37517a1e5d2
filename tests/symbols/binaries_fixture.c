#include "binaries_fixture.h"

#include "base/file.h"

struct scene scene_create(struct binaries_options options)
{
    struct scene scene;
    assert_ok(notes_create(NULL, NULL, &scene.notes));
    assert_ok(binaries_create(&options, scene.notes, &scene.binaries));
    return scene;
}

void scene_free(struct scene *scene)
{
    binaries_destroy(scene->binaries);
    notes_destroy(scene->notes);
}

struct mapping scene_map(struct scene *scene, struct task_record record)
{
    struct mapping mapping;
    record.executable = true;
    assert_ok(binaries_map(scene->binaries, &record, &mapping));
    return mapping;
}

bool scene_noted(struct scene *scene, const char *text)
{
    const char *note;
    for (size_t i = 0; (note = notes_get(scene->notes, i)); i++)
        if (strstr(note, text))
            return true;
    return false;
}

const char *name_at(struct binary *binary, uint64_t offset)
{
    const struct symbol *function = binary_find_function(binary, offset);
    return function ? symbol_name(function) : "";
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *folder = strndup(path, (size_t)(slash - path));
        mkdir(folder, S_IRWXU);
    }
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, S_IRWXU);
    assert_ok(file_write_all(fd, bytes, size, path));
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}
