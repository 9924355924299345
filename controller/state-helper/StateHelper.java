package dev.weir.state;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.runtime.security.SecurityConfiguration;
import org.apache.flink.runtime.security.SecurityUtils;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/**
 * Works on a job's storage for the controller, with the file systems and the identity of Flink.
 *
 * <p>Its first argument is a request in JSON. The reply is {@code {"ok": ...}} or {@code {"error":
 * "..."}}. In a JobManager's plan call, the reply is the name of a job that never runs. In a pod of
 * its own, the second argument names a file for the reply, and any further ones are {@code -D
 * key=value}.
 */
public final class StateHelper {
    static final ObjectMapper JSON = new ObjectMapper();

    private StateHelper() {}

    public static void main(String[] args) throws Exception {
        if (args.length == 1) {
            StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
            // The cluster may demand a uid of every operator.
            flink.fromSequence(0, 0).uid("source").print().uid("sink");
            flink.execute(reply(args[0]));
            return;
        }
        Configuration options = GlobalConfiguration.loadConfiguration();
        for (int i = 3; i < args.length; i += 2) {
            String[] option = args[i].split("=", 2);
            options.setString(option[0], option[1]);
        }
        FileSystem.initialize(options, PluginUtils.createPluginManagerFromRootFolder(options));
        SecurityUtils.install(new SecurityConfiguration(options));
        String reply = SecurityUtils.getInstalledContext().runSecured(() -> reply(args[0]));
        Files.write(Paths.get(args[1]), reply.getBytes(StandardCharsets.UTF_8));
        // A file system's client may have threads that would keep the process alive.
        System.exit(0);
    }

    private static String reply(String request) {
        ObjectNode reply = JSON.createObjectNode();
        try {
            reply.set("ok", answer(JSON.readTree(request)));
        } catch (IOException | RuntimeException | LinkageError failure) {
            reply.put("error", describe(failure));
        }
        return reply.toString();
    }

    private static JsonNode answer(JsonNode request) throws IOException {
        switch (request.path("verb").asText()) {
            case "search":
                return new Search(request).run();
            case "claim":
                return new Ownership(request).claim();
            case "release":
                new Ownership(request).release();
                return JSON.nullNode();
            case "remove":
                Storage.remove(Storage.path(request.get("directory").asText()));
                return JSON.nullNode();
            default:
                throw new IllegalArgumentException("The request has no known verb");
        }
    }

    /** The root cause, unless an outer one names the plugin that a scheme needs. */
    private static String describe(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null && root.getCause().getMessage() != null) {
            root = root.getCause();
        }
        return ExceptionUtils.findThrowableWithMessage(failure, "file system implementation")
                .orElse(root)
                .toString();
    }
}
