// Much inlining from the standard library, and a function for the linker to discard.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace words {
struct Counter {
	std::map<std::string, int> counts;
	void add(const std::string &word);
	void add(int number);
};

__attribute__((noinline)) void Counter::add(const std::string &word) {
	if (word.empty())
		throw std::invalid_argument("no word");
	counts[word]++;
}

__attribute__((noinline)) void Counter::add(int number) { add(std::to_string(number)); }

int unused(int n) { return n * n; }
}

int main(int argc, char **argv) {
	words::Counter counter;
	for (int i = 0; i < argc; i++) {
		counter.add(argv[i]);
		counter.add(i);
	}
	std::vector<std::pair<std::string, int>> ranked(counter.counts.begin(), counter.counts.end());
	std::sort(ranked.begin(), ranked.end(), [](auto &a, auto &b) { return a.second > b.second; });
	for (auto &[word, count] : ranked)
		std::printf("%s %d\n", word.c_str(), count);
}
