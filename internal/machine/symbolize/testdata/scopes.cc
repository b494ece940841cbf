// Functions to which g++ gives no linkage name.
volatile long sink;

namespace audio {
template <class T> struct Box { T value; };
typedef unsigned long count;

static INLINE void step(count n, const char *text) { sink += n + *text; }
template <class T> static INLINE void put(T item, Box<long> &box) { sink += item + box.value; }
template <class F> static INLINE void twice(F f) { f(1), f(2), sink++; }

void run(int n) {
	Box<long> box{n};
	step(n, "x");
	put(3L, box);
	twice([&](int x) LAMBDA { sink += x * n; });
	twice([](int x) LAMBDA { sink -= x; });
	struct Local { INLINE void touch() const { sink++; } };
	Local().touch();
}
}

namespace video {
static INLINE void step() { sink--; }
extern "C" INLINE void plain() { sink ^= 3; }
}

namespace {
struct Reader {
	INLINE Reader() { sink++; }
	INLINE long next(void (*done)(int)) const { return sink += !done; }
};
}

int main(int argc, char **) {
	video::step();
	video::plain();
	[](const audio::Box<long> &box) LAMBDA { sink += box.value; }({argc});
	Reader().next(nullptr);
}
