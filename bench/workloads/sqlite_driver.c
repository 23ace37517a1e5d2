/* sqlite_driver N: prepares and runs N short statements on a database in memory. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 5000
};

static const char *const statements[] = {
    "INSERT OR REPLACE INTO item VALUES (%1$u, 'name' || %2$u, %2$u %% 97, %1$u * 0.5)",
    "SELECT name, price FROM item WHERE id = %1$u AND kind <> %2$u",
    "UPDATE item SET price = price + 1, kind = %2$u %% 97 WHERE id = %1$u",
    "SELECT count(*), max(price) FROM item WHERE id BETWEEN %1$u AND %1$u + %2$u %% 8",
    "SELECT a.name FROM item a JOIN item b ON b.id = a.kind WHERE a.id IN (%1$u, %2$u) ORDER BY 1",
    "DELETE FROM item WHERE id = %1$u AND name LIKE 'name%2$u%%'",
};

static int add_row(void *total, int count, char **values, char **names)
{
    *(long *)total += values[0] ? values[0][0] : 0;
    return 0;
}

int main(int argc, char **argv)
{
    sqlite3 *database;
    sqlite3_open(":memory:", &database);
    sqlite3_exec(database,
                 "CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT, kind INT, price REAL);"
                 "CREATE INDEX by_kind ON item (kind)",
                 NULL, NULL, NULL);
    long total = 0;
    for (long i = 0, count = atol(argv[1]); i < count; i++) {
        char text[200];
        unsigned first = (unsigned)random() % ROWS, second = (unsigned)random() % ROWS;
        snprintf(text, sizeof(text), statements[i % 6], first, second);
        if (sqlite3_exec(database, text, add_row, &total, NULL) != SQLITE_OK) {
            fprintf(stderr, "%s: %s\n", text, sqlite3_errmsg(database));
            return 1;
        }
    }
    printf("%ld\n", total);
    return 0;
}
