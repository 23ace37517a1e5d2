// Never run: the tests ask for the name and the line of each of its instructions.
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace geometry {

template <typename Number> static inline __attribute__((always_inline)) Number square(Number side)
{
    return side * side + std::rand();
}

struct cube {
    long side;

    __attribute__((always_inline)) long surface() const
    {
        return 6 * square(side) - square(side / 3);
    }
    __attribute__((noinline)) long volume() const;
};

long cube::volume() const
{
    return surface() * side / 7;
}

} // namespace geometry

static __attribute__((noinline)) long total(const char *text)
{
    auto measure = [text](long side) __attribute__((noinline))
    {
        return geometry::square(side) + static_cast<long>(std::strlen(text));
    };
    long sum = 0;
    for (long side = std::atol(text); side > 0; side--)
        sum += geometry::cube{side}.volume() + geometry::cube{sum}.surface() + measure(side);
    return sum;
}

int main(int count, char **words)
{
    return std::printf("%ld\n", total(words[count - 1]));
}
