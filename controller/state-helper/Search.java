package dev.weir.state;

import static dev.weir.state.StateHelper.JSON;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/**
 * Lists the complete checkpoints and savepoints of one Flink job, or of all that a FlinkJob's name
 * has had. It reports the newest of each kind and location, and leaves the choice to the controller.
 */
final class Search {
    private static final String RUN_FOLDER = "runFolder";
    private static final String OWN_DIRECTORY = "ownDirectory";
    private static final String SHARED_DIRECTORY = "sharedDirectory";

    /** A stop is a job's last savepoint, but for plain ones that overlap it. */
    private static final int SAVEPOINTS_READ = 3;

    /** A magic number, a version and the checkpoint's id. */
    private static final int HEADER_BYTES = 16;

    private static final Pattern CHECKPOINT = Pattern.compile("chk-\\d{1,18}");

    private final JsonNode request;
    /** Null if the folders of all runs are wanted. */
    private final String job;

    private final Set<String> savepointPrefixes = new HashSet<>();
    private final Map<String, List<Snapshot>> checkpoints = new TreeMap<>();
    private final Map<String, List<Snapshot>> savepoints = new TreeMap<>();

    Search(JsonNode request) {
        this.request = request;
        this.job = request.path("job").textValue();
    }

    JsonNode run() throws IOException {
        // Checkpoints come first, since their folders tell how the job's savepoints are named.
        for (JsonNode directory : request.get("checkpointDirs")) {
            visit(directory, false);
        }
        for (JsonNode directory : request.get("savepointDirs")) {
            visit(directory, true);
        }
        ObjectNode listing = JSON.createObjectNode().put("at", System.currentTimeMillis());
        ArrayNode snapshots = listing.putArray("snapshots");
        checkpoints.forEach(
                (location, found) -> {
                    Snapshot newest = newestFirst(found, location).get(0);
                    long id = Long.parseLong(newest.folder.getName().substring("chk-".length()));
                    snapshots.add(newest.describe("checkpoint", location, id));
                });
        for (String location : savepoints.keySet()) {
            Set<String> kinds = new HashSet<>();
            List<Snapshot> found = newestFirst(savepoints.get(location), location);
            for (Snapshot savepoint : found.subList(0, Math.min(found.size(), SAVEPOINTS_READ))) {
                String kind = savepoint.readKind();
                if (kinds.add(kind)) {
                    snapshots.add(savepoint.describe(kind, location, savepoint.readId()));
                }
                if (kind.equals("stop")) {
                    break;
                }
            }
        }
        ArrayNode times = listing.putArray("paths");
        for (JsonNode text : request.get("paths")) {
            Path path = Storage.path(text.asText());
            Snapshot found = read(path.getName().equals(Storage.METADATA) ? path.getParent() : path);
            times.add(found == null ? null : (Long) found.modified);
        }
        return listing;
    }

    private void visit(JsonNode directory, boolean ofSavepoints) throws IOException {
        Path path = Storage.path(directory.get("path").asText());
        boolean isOwn = directory.get("isOwn").asBoolean();
        if (job != null) {
            visitRun(new Path(path, job), ofSavepoints);
            if (!isOwn && !ofSavepoints) {
                return;
            }
        }
        FileStatus[] entries = Storage.list(path);
        if (job == null) {
            Pattern runs = Pattern.compile(request.get("jobPattern").asText());
            for (FileStatus entry : entries) {
                if (runs.matcher(entry.getPath().getName()).matches()) {
                    visitRun(entry.getPath(), ofSavepoints);
                }
            }
        }
        for (FileStatus entry : entries) {
            String name = entry.getPath().getName();
            boolean isWanted =
                    ofSavepoints
                            ? (isOwn && job == null) || hasKnownPrefix(name)
                            : isOwn;
            if (isWanted) {
                note(entry, ofSavepoints, isOwn ? OWN_DIRECTORY : SHARED_DIRECTORY);
            }
        }
    }

    private boolean hasKnownPrefix(String name) {
        return savepointPrefixes.contains(name.substring(0, name.lastIndexOf('-') + 1));
    }

    private void visitRun(Path folder, boolean ofSavepoints) throws IOException {
        savepointPrefixes.add("savepoint-" + folder.getName().substring(0, 6) + "-");
        for (FileStatus entry : Storage.list(folder)) {
            note(entry, ofSavepoints, RUN_FOLDER);
        }
    }

    private void note(FileStatus entry, boolean isSavepoint, String location) throws IOException {
        String name = entry.getPath().getName();
        boolean fits = isSavepoint ? name.startsWith("savepoint-") : CHECKPOINT.matcher(name).matches();
        Snapshot snapshot = fits ? read(entry.getPath()) : null;
        if (snapshot != null) {
            (isSavepoint ? savepoints : checkpoints)
                    .computeIfAbsent(location, key -> new ArrayList<>())
                    .add(snapshot);
        }
    }

    /** One run's checkpoints are ordered by their ids, whatever the clock did. */
    private List<Snapshot> newestFirst(List<Snapshot> found, String location) {
        Comparator<Snapshot> byName =
                Comparator.<Snapshot>comparingInt(it -> it.folder.getName().length())
                        .thenComparing(it -> it.folder.getName());
        Comparator<Snapshot> byTime = Comparator.comparingLong(it -> it.modified);
        boolean isOneSeries =
                job != null && location.equals(RUN_FOLDER) && found == checkpoints.get(location);
        found.sort((isOneSeries ? byName : byTime.thenComparing(byName)).reversed());
        return found;
    }

    /** Null unless the folder holds a complete snapshot. */
    private static Snapshot read(Path folder) throws IOException {
        FileStatus metadata = Storage.status(new Path(folder, Storage.METADATA));
        boolean isComplete = metadata != null && metadata.getLen() >= HEADER_BYTES;
        return isComplete ? new Snapshot(folder, metadata.getModificationTime()) : null;
    }

    private static final class Snapshot {
        final Path folder;
        final long modified;

        Snapshot(Path folder, long modified) {
            this.folder = folder;
            this.modified = modified;
        }

        private DataInputStream open() throws IOException {
            Path file = new Path(folder, Storage.METADATA);
            return new DataInputStream(
                    new BufferedInputStream(file.getFileSystem().open(file)));
        }

        long readId() throws IOException {
            try (DataInputStream metadata = open()) {
                metadata.readLong();
                return Math.max(metadata.readLong(), 0);
            }
        }

        /** Only the savepoint of a stop commits output. */
        String readKind() throws IOException {
            try (DataInputStream metadata = open()) {
                ClassLoader loader = Search.class.getClassLoader();
                CheckpointProperties properties =
                        Checkpoints.loadCheckpointMetadata(metadata, loader, folder.toString())
                                .getCheckpointProperties();
                return properties.isSynchronous() ? "stop" : "savepoint";
            } catch (IOException | RuntimeException | LinkageError unreadable) {
                // Such as one that a later Flink has written.
                return "unreadable";
            }
        }

        JsonNode describe(String kind, String location, long id) {
            return JSON.createObjectNode()
                    .put("path", folder.toString())
                    .put("kind", kind)
                    .put("location", location)
                    .put("id", id)
                    .put("modified", modified);
        }
    }
}
