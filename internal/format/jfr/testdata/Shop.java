import java.util.concurrent.locks.LockSupport;
import java.util.function.IntToLongFunction;

/** Computes, allocates, contends for a lock and parks. Its arguments are the rounds, and the work of tax() in each. */
public class Shop {
    static final Object till = new Object();
    static volatile Object kept;
    static volatile long total;

    static long price(int n) {
        long x = total;
        for (long i = 0; i < n * 100_000L; i++) x = (x * 31 + i) % 1_000_003;
        return x;
    }

    static long tax(int n) {
        long x = total;
        for (long i = 0; i < n * 100_000L; i++) x = (x * 37 + i) % 1_000_033;
        return x;
    }

    static long descend(int depth) {
        return depth == 0 ? price(2) : descend(depth - 1) + 1;
    }

    public static void main(String[] args) throws Exception {
        Thread clerk = new Thread(() -> { synchronized (till) { total++; } }, "clerk");
        synchronized (till) {
            clerk.start();
            while (clerk.getState() != Thread.State.BLOCKED) Thread.yield();
            LockSupport.parkNanos(50_000_000);
        }
        IntToLongFunction taxed = n -> tax(n);
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            total += price(8) + taxed.applyAsLong(Integer.parseInt(args[1])) + descend(100);
            kept = new int[1 << 16];
        }
    }
}
