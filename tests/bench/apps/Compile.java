import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;

/** Runs javac again and again on source of its own making. Usage: Compile SECONDS FOLDER */
public class Compile {
    static final String CLASS = """
        class Part%d<T extends Comparable<T>> {
            final Map<String, List<T>> groups = new TreeMap<>();
            record Line(String name, long count) {}
            List<Line> summarise(T least) {
                return groups.entrySet().stream().filter(each -> !each.getKey().isEmpty())
                    .map(each -> new Line(each.getKey() + ":" + least,
                        each.getValue().stream().filter(one -> one.compareTo(least) > 0).count()))
                    .sorted(Comparator.comparing(Line::count)).collect(Collectors.toList());
            }
            int weigh(Object item) {
                int total = 0;
                for (List<T> group : groups.values())
                    total += switch (group.size()) { case 0 -> 1; default -> item.hashCode(); };
                return total;
            }
        }
        """;

    public static void main(String[] arguments) throws Exception {
        StringBuilder source = new StringBuilder("import java.util.*; import java.util.stream.*;");
        for (int number = 0; number < 40; number++) source.append(CLASS.formatted(number));
        Path file = Files.writeString(Path.of(arguments[1], "Parts.java"), source);
        long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(arguments[0]));
        System.out.println("ready");
        while (System.nanoTime() < end)
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null, file.toString()) != 0)
                System.exit(1);
    }
}
