import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Prints every static ConfigOption in a Flink distribution, one a line: declaring class, field, key,
 * type, whether it is deprecated, and its other keys (a leading "!" marks a deprecated one).
 *
 * <p>Usage: java ListOptions.java FLINK_HOME
 */
public class ListOptions {
    private static final String OPTION = "org.apache.flink.configuration.ConfigOption";

    public static void main(String[] args) throws Exception {
        List<Path> jars = jarsBelow(Path.of(args[0]));
        List<URL> urls = new ArrayList<>();
        for (Path jar : jars) {
            urls.add(jar.toUri().toURL());
        }
        ClassLoader loader =
                new URLClassLoader(urls.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
        Class<?> optionClass = loader.loadClass(OPTION);

        TreeSet<String> lines = new TreeSet<>();
        for (String name : classesThatMentionOptions(jars)) {
            try {
                for (Field field : Class.forName(name, false, loader).getDeclaredFields()) {
                    if (Modifier.isStatic(field.getModifiers()) && field.getType() == optionClass) {
                        field.setAccessible(true);
                        lines.add(describe(field));
                    }
                }
            } catch (LinkageError missingDependency) {
                System.err.println("cannot load " + name + ": " + missingDependency);
            }
        }
        lines.forEach(System.out::println);
        // Some static initialisers start threads.
        System.exit(0);
    }

    /** The jars of lib, opt and plugins, and the jars inside them, such as the planner. */
    private static List<Path> jarsBelow(Path home) throws IOException {
        List<Path> jars = new ArrayList<>();
        for (String folder : List.of("lib", "opt", "plugins")) {
            try (Stream<Path> files = Files.walk(home.resolve(folder).toRealPath())) {
                files.filter(file -> file.toString().endsWith(".jar")).sorted().forEach(jars::add);
            }
        }
        for (Path outer : List.copyOf(jars)) {
            try (ZipFile zip = new ZipFile(outer.toFile())) {
                for (ZipEntry entry : Collections.list(zip.entries())) {
                    if (entry.getName().endsWith(".jar")) {
                        Path inner = Files.createTempFile("weir-catalogue", ".jar");
                        inner.toFile().deleteOnExit();
                        try (InputStream bytes = zip.getInputStream(entry)) {
                            Files.copy(bytes, inner, StandardCopyOption.REPLACE_EXISTING);
                        }
                        jars.add(inner);
                    }
                }
            }
        }
        return jars;
    }

    private static TreeSet<String> classesThatMentionOptions(List<Path> jars) throws IOException {
        String descriptor = "L" + OPTION.replace('.', '/') + ";";
        TreeSet<String> names = new TreeSet<>();
        for (Path jar : jars) {
            try (ZipFile zip = new ZipFile(jar.toFile())) {
                for (ZipEntry entry : Collections.list(zip.entries())) {
                    String name = entry.getName();
                    if (!name.startsWith("org/apache/flink/") || !name.endsWith(".class")) {
                        continue;
                    }
                    try (InputStream in = zip.getInputStream(entry)) {
                        String bytes = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
                        if (bytes.contains(descriptor)) {
                            names.add(name.replaceFirst("\\.class$", "").replace('/', '.'));
                        }
                    }
                }
            }
        }
        return names;
    }

    private static String describe(Field field) throws Exception {
        Object option = field.get(null);
        List<String> otherKeys = new ArrayList<>();
        for (Object other : (Iterable<?>) call(option, "fallbackKeys")) {
            otherKeys.add(((boolean) call(other, "isDeprecated") ? "!" : "") + call(other, "getKey"));
        }
        boolean deprecated =
                field.isAnnotationPresent(Deprecated.class)
                        || field.getDeclaringClass().isAnnotationPresent(Deprecated.class);
        return String.join(
                "\t",
                field.getDeclaringClass().getName(),
                field.getName(),
                (String) call(option, "key"),
                type((Class<?>) call(option, "getClazz"), (boolean) call(option, "isList")),
                Boolean.toString(deprecated),
                String.join(" ", otherKeys));
    }

    private static String type(Class<?> element, boolean isList) {
        String name = element.getSimpleName();
        if (element.isEnum()) {
            // Flink matches an enum's toString(), which is not always its name.
            List<String> values = new ArrayList<>();
            for (Object value : element.getEnumConstants()) {
                values.add(value.toString());
            }
            name = "Enum:" + String.join("|", values);
        }
        return isList ? "List:" + name : name;
    }

    private static Object call(Object target, String name) throws Exception {
        Method method = target.getClass().getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(target);
    }
}
