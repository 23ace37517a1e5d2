/* Functions for staged recordings. Each starts with an instruction of the line it is defined on. */
static volatile int sink;

#define ACTOR __attribute__((noipa, used)) static void

/* clang-format off */
ACTOR parse(void) { sink = 1; }
ACTOR solve(void) { sink = 2; }
ACTOR render(void) { sink = 3; }
ACTOR descend(void) { sink = 4; }

static inline __attribute__((always_inline)) void tucked_in(void) { sink = 5; }
ACTOR wrapper(void) { tucked_in(); }

ACTOR markup(void) __asm__("\"</script><img src=x>\"");
ACTOR markup(void) { sink = 6; } /* </td><img src=y> */
/* clang-format on */

int main(void)
{
    return sink;
}
