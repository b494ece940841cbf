// Sorts and tallies shapes: deep inlining, virtual calls and vectorized loops.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

struct Shape {
	virtual ~Shape() = default;
	virtual int area() const = 0;
};

struct Square : Shape {
	int side;
	explicit Square(int side) : side(side) {}
	int area() const override { return side * side; }
};

struct Strip : Shape {
	int length;
	explicit Strip(int length) : length(length) {}
	int area() const override { return length > 40 ? length : 2 * length; }
};

int main(int argc, char **argv) {
	int count = argc > 1 ? std::atoi(argv[1]) : 18;
	std::vector<std::unique_ptr<Shape>> shapes;
	for (unsigned i = 0, seed = 7; i < unsigned(count); i++) {
		seed = seed * 1103515245 + 12345;
		if (seed >> 16 & 3)
			shapes.push_back(std::make_unique<Square>(seed >> 20 & 31));
		else
			shapes.push_back(std::make_unique<Strip>(seed >> 20 & 63));
	}
	std::sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->area() < b->area(); });

	std::vector<int> areas;
	std::map<std::string, int> byDigits;
	for (auto &shape : shapes) {
		areas.push_back(shape->area());
		byDigits[std::to_string(areas.back() % 4)]++;
	}
	std::printf("%d %zu\n", std::accumulate(areas.begin(), areas.end(), 0), byDigits.size());
}
