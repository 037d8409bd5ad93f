package shop;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.IntUnaryOperator;

/** Usage: Subject SITUATION SECONDS. Spends about that much CPU time in a known way. */
public class Subject {
    static volatile int sink;

    static int spin(int rounds) {
        int sum = sink;
        for (int i = 0; i < rounds; i++) {
            sum = (sum * 31 + i) ^ (sum >>> 7);
        }
        return sum;
    }

    static int large() {
        return spin(30000);
    }

    static int small() {
        IntUnaryOperator work = rounds -> spin(rounds);
        return work.applyAsInt(10000);
    }

    static void split(double seconds) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + (long) (seconds * 1e9);
        while (threads.getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 10; i++) {
                sink = large();
                sink = small();
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("paused")) {
            System.out.println("ready");
            System.in.read();
        }
        split(Double.parseDouble(arguments[1]));
    }
}
