// Something for the compiler to chew on.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

std::vector<std::string> rank_matches(const std::string &text, const std::string &pattern)
{
    std::map<std::string, int> counts;
    const std::regex expression(pattern);
    for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at)
        counts[at->str()]++;
    std::vector<std::string> words;
    for (const auto &count : counts)
        words.push_back(count.first);
    std::stable_sort(words.begin(), words.end(),
                     [&](const auto &a, const auto &b) { return counts[a] > counts[b]; });
    return words;
}
