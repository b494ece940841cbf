// Works the standard library until it has used the seconds of CPU time that its
// argument gives. Built with -O2 it has many inlined frames and no frame pointers.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <map>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#define OUTLINE __attribute__((noinline))

using Words = std::vector<std::string>;

OUTLINE Words invent(std::mt19937 &random) {
  Words words;
  for (int i = 0; i < 2000; i++) {
    std::ostringstream word;
    word << "a word too long to be stored inline " << random() % 700;
    words.push_back(word.str());
  }
  return words;
}

OUTLINE double entropy(const Words &words) {
  std::unordered_map<std::string, int> counts;
  for (const auto &word : words) counts[word]++;
  double sum = 0;
  for (const auto &[word, count] : counts) sum -= count * std::log2(double(count) / words.size());
  return sum;
}

OUTLINE size_t concordance(Words words) {
  std::sort(words.begin(), words.end());
  std::map<std::string, std::vector<size_t>> places;
  for (size_t i = 0; i < words.size(); i++) places[words[i]].push_back(i);
  return places.size();
}

struct Tree {
  std::unique_ptr<Tree> left, right;
  std::vector<unsigned> values;
};

OUTLINE std::unique_ptr<Tree> grow(std::mt19937 &random, int depth) {
  auto tree = std::make_unique<Tree>();
  std::generate_n(std::back_inserter(tree->values), 16, std::ref(random));
  std::stable_sort(tree->values.begin(), tree->values.end());
  if (depth > 0) {
    tree->left = grow(random, depth - 1);
    tree->right = grow(random, depth - 1);
  }
  return tree;
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  std::mt19937 random(1);
  volatile double result = 0;
  while (std::clock() < std::atof(argv[1]) * CLOCKS_PER_SEC) {
    Words words = invent(random);
    result = entropy(words) + concordance(words) + grow(random, 8)->values[0];
  }
  return result < 0;
}
