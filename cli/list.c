#include <fnmatch.h>
#include <strings.h>

#include "base/json.h"
#include "base/text.h"
#include "pmu/catalog.h"
#include "support/command.h"
#include "support/terminal.h"

enum {
    NAME_WIDTH = 40
};

static const struct kind {
    const char *name, *short_name, *title;
    bool is_long; /* only counted, unless asked for */
} kinds[EVENT_KIND_COUNT] = {
    [EVENT_KIND_HARDWARE] = {"hardware", "hw", "Hardware", false},
    [EVENT_KIND_CACHE] = {"cache", "hwcache", "Caches", false},
    [EVENT_KIND_SOFTWARE] = {"software", "sw", "Software", false},
    [EVENT_KIND_PMU] = {"pmu", "pmu", "Named by a PMU", false},
    [EVENT_KIND_BREAKPOINT] = {"breakpoint", "mem", "Breakpoints", false},
    [EVENT_KIND_VENDOR] = {"vendor", "pfm", "Named by the processor's vendor", true},
    [EVENT_KIND_TRACEPOINT] = {"tracepoint", "tracepoints", "Tracepoints", true},
};

struct settings {
    bool json, all, names_only;
    bool chosen[EVENT_KIND_COUNT];
    bool any_chosen;
    VECTOR(const char *) patterns;

    bool only_counts;
    size_t shown_of_kind, shown, refused;
    json_t *events;
};

static const struct option_spec option_table[] = {
    OPTION('a', "all", NULL, set_true, struct settings, all,
           "also the events that do not open, with the reason"),
    OPTION('j', "json", NULL, set_true, struct settings, json, "one JSON object"),
    OPTION(0, "raw-dump", NULL, set_true, struct settings, names_only,
           "only the names, one a line"),
    OPTION(0, "no-desc", NULL, set_nothing, struct settings, json, NULL),
    {0},
};

static struct pmuscope_error *check_list(void *context, const struct invocation *invocation)
{
    struct settings *settings = context;
    for (char **word = invocation->operands; *word; word++) {
        size_t kind = 0;
        while (kind < EVENT_KIND_COUNT && strcasecmp(*word, kinds[kind].name) != 0 &&
               strcasecmp(*word, kinds[kind].short_name) != 0)
            kind++;
        if (kind == EVENT_KIND_COUNT)
            TRY(VECTOR_PUSH(&settings->patterns, *word));
        else
            settings->any_chosen = settings->chosen[kind] = true;
    }
    return NULL;
}

static bool matches(void *context, const char *name)
{
    const struct settings *settings = context;
    VECTOR_FOR_EACH(pattern, &settings->patterns)
        if (strcasestr(name, *pattern) || fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return !settings->patterns.count;
}

static json_t *entry_as_json(const struct catalog_entry *entry)
{
    return json_pack("{s:o, s:s, s:o*, s:o*, s:o*, s:b, s:b, s:b, s:o*}", "name",
                     json_text(entry->name), "kind", kinds[entry->kind].name, "other_name",
                     json_text(entry->other_name), "description", json_text(entry->description),
                     "unit", json_text(entry->unit), "opens", !entry->refusal, "user_only",
                     entry->user_only, "system_wide", entry->system_wide, "reason",
                     entry->refusal ? json_text(pmuscope_error_message(entry->refusal)) : NULL);
}

static void print_entry(const struct catalog_entry *entry)
{
    const struct palette *palette = terminal_palette(stdout);
    const char *remarks[][2] = {
        {"or ", entry->other_name},
        {"", entry->description},
        {"in ", entry->unit},
        {"", entry->user_only ? "user mode only" : NULL},
        {"", entry->system_wide ? "whole system only" : NULL},
        {"", entry->refusal ? pmuscope_error_message(entry->refusal) : NULL},
    };
    printf("  %s", entry->refusal ? palette->red : "");
    text_write_printable(stdout, entry->name);
    size_t printed = 0;
    for (size_t i = 0; i < COUNT_OF(remarks); i++) {
        if (!remarks[i][1])
            continue;
        if (!printed++)
            printf("%*s %s", MAX(NAME_WIDTH - (int)strlen(entry->name), 0), "", palette->dim);
        printf("%s%s", printed > 1 ? "; " : "", remarks[i][0]);
        text_write_printable(stdout, remarks[i][1]);
    }
    printf("%s\n", palette->reset);
}

static void print_title(const struct settings *settings, enum event_kind kind)
{
    const struct palette *palette = terminal_palette(stdout);
    printf("%s%s%s%s\n", settings->shown ? "\n" : "", palette->bold, kinds[kind].title,
           palette->reset);
}

static struct pmuscope_error *show_entry(void *context, const struct catalog_entry *entry)
{
    struct settings *settings = context;
    settings->refused += entry->refusal != NULL;
    if (entry->refusal && !settings->all)
        return NULL;
    if (!settings->json && !settings->names_only && !settings->shown_of_kind)
        print_title(settings, entry->kind);
    settings->shown_of_kind++;
    settings->shown++;
    if (settings->json)
        return json_push(settings->events, entry_as_json(entry));
    if (settings->names_only) {
        text_write_printable(stdout, entry->name);
        putchar('\n');
    } else if (!settings->only_counts) {
        print_entry(entry);
    }
    return NULL;
}

static bool is_asked_for(const struct settings *settings, enum event_kind kind)
{
    VECTOR_FOR_EACH(pattern, &settings->patterns)
        if (kind == EVENT_KIND_TRACEPOINT && strchr(*pattern, ':'))
            return true;
    return settings->chosen[kind] || (kind == EVENT_KIND_TRACEPOINT && settings->all);
}

static struct pmuscope_error *show_kind(struct settings *settings, const struct pmu_set *pmus,
                                        enum event_kind kind, struct notes *notes)
{
    settings->only_counts = kinds[kind].is_long && !settings->any_chosen &&
                            !settings->patterns.count && !settings->json && !settings->names_only;
    settings->shown_of_kind = 0;
    struct catalog_query query = {pmus, matches, show_entry, settings,
                                  is_asked_for(settings, kind) ? notes : NULL};
    TRY(catalog_for_each(&query, kind));
    if (settings->only_counts && settings->shown_of_kind)
        printf("  %zu of them; 'pmuscope list %s' shows them\n", settings->shown_of_kind,
               kinds[kind].name);
    return NULL;
}

static struct pmuscope_error *run_list(void *context, struct invocation *invocation)
{
    struct settings *settings = context;
    CLEANUP(pmu_set_cleanup) struct pmu_set *pmus = NULL;
    TRY(pmu_set_create(NULL, &pmus));
    TRY_ALLOC(settings->events = json_array());
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (settings->chosen[kind] || !settings->any_chosen)
            TRY(show_kind(settings, pmus, kind, invocation->notes));
    if (settings->json) {
        AUTO_JSON json_t *object = json_pack("{s:O}", "events", settings->events);
        return json_write_line(stdout, object);
    }
    fflush(stdout);
    if (settings->refused && !settings->all)
        notes_add(invocation->notes,
                  "%zu known event%s not open here; --all and 'pmuscope doctor' say why",
                  settings->refused, settings->refused == 1 ? " does" : "s do");
    else if (!settings->shown)
        notes_add(invocation->notes, "no event matches");
    return NULL;
}

static void free_settings(void *context)
{
    struct settings *settings = context;
    VECTOR_FREE(&settings->patterns);
    json_decref(settings->events);
}

static const struct command command = {
    .name = "list",
    .group = COMMANDS_MACHINE,
    .summary = "show the events that open here",
    .examples = "pmuscope list                # what can be counted and sampled\n"
                "pmuscope list 'sched:*'      # by pattern, or by a part of the name\n"
                "pmuscope list --all hw       # why hardware events are missing\n",
    .usage = "[KIND...] [PATTERN...]",
    .details = "The kinds are hardware (hw), cache, software (sw), pmu, breakpoint, vendor and\n"
               "tracepoint.\n",
    .options = option_table,
    .operands = OPERANDS_MIXED,
    .defaults = &(struct settings){0},
    .settings_size = sizeof(struct settings),
    .check = check_list,
    .run = run_list,
    .free_settings = free_settings,
};
REGISTER_COMMAND(command);
