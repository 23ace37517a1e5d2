#include "support/format.h"

#include <inttypes.h>
#include <stdio.h>

struct formatted format_count(uint64_t count)
{
    struct formatted formatted;
    char digits[24], *out = formatted.text;
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return formatted;
}

struct formatted format_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct formatted formatted;
    double value = (double)ns;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && value >= 999.5; unit++)
        value /= 1000;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(formatted.text, sizeof(formatted.text), "%.*f %s", decimals, value, units[unit]);
    return formatted;
}

struct formatted format_timestamp(uint64_t ns)
{
    struct formatted formatted;
    snprintf(formatted.text, sizeof(formatted.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_SECOND,
             ns % NS_PER_SECOND);
    return formatted;
}
