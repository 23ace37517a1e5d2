/* phases WAVE_FILE [NAME WAVE MS]...: a marked region for each, in which the lab's GT has that
 * wave. */
#include <err.h>
#include <fcntl.h>
#include <pmuscope/mark.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words)
{
    int control = open(words[1], O_WRONLY);
    for (int at = 2; at + 2 < count; at += 3) {
        if (write(control, words[at + 1], strlen(words[at + 1])) < 0)
            err(1, "%s", words[1]);
        pmuscope_mark_begin(words[at]);
        usleep((useconds_t)strtoul(words[at + 2], NULL, 10) * 1000);
        pmuscope_mark_end();
    }
    return 0;
}
