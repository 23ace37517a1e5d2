/* Touches a known number of pages of each kind of memory for the first time. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define PAGE 4096

char big_array[1000 * PAGE] __attribute__((aligned(PAGE)));
char initialised[30 * PAGE] __attribute__((aligned(PAGE))) = {1};

__attribute__((noipa)) static void touch(volatile char *bytes, long pages)
{
    while (pages--)
        bytes[pages * PAGE] = 1; /* touch */
}

__attribute__((noipa)) static void touch_stack(void)
{
    char frame[100 * PAGE];

    touch(frame, 100);
}

int main(int count, char **arguments)
{
    int file = open(arguments[1], O_RDONLY);

    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    touch(big_array, 1000);
    touch(initialised, 30);
    touch(malloc(20 * PAGE), 20);
    touch_stack();
    touch(mmap(NULL, 200 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 200);
    touch(mmap(NULL, 50 * PAGE, PROT_WRITE, MAP_PRIVATE, file, 0), 50);
    return 0;
}
