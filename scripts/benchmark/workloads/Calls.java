/** Keeps four threads in many different stacks, for as many seconds as its argument says. */
public class Calls {
    static volatile long total;

    static long next(long path, int depth) {
        if (depth == 0) {
            for (int i = 0; i < 2000; i++) path = (path * 31 + i) % 1_000_003;
            return path;
        }
        return (path & 1) == 0 ? parse(path >>> 1, depth - 1) : render(path >>> 1, depth - 1);
    }

    static long parse(long path, int depth) { return next(path, depth) + 1; }

    static long render(long path, int depth) { return next(path, depth) + 2; }

    public static void main(String[] args) {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        for (int t = 0; t < 4; t++) {
            new Thread(() -> {
                for (long path = 0; System.nanoTime() < end; path++) total += next(path, 14);
            }).start();
        }
    }
}
