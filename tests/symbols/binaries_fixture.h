/* A set of binaries with its notes, and small files to point it at. */
#pragma once

#include "support/unit.h"
#include "symbols/binaries.h"

struct scene {
    struct notes *notes;
    struct binaries *binaries;
};

#define SCENE(variable, ...) \
    CLEANUP(scene_free) struct scene variable = scene_create((struct binaries_options){__VA_ARGS__})

struct scene scene_create(struct binaries_options options);
void scene_free(struct scene *scene);

/* The record is taken to be of executable memory. */
struct mapping scene_map(struct scene *scene, struct task_record record);
bool scene_noted(struct scene *scene, const char *text);

/* "" if there is no function. */
const char *name_at(struct binary *binary, uint64_t offset);

/* Makes the folders on the way. */
void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
